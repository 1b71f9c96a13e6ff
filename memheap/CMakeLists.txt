farside_layer(memheap
  allocator.cpp
  executable.cpp
  globals.cpp
  mapping.cpp
  mpool.cpp
  shared_file.cpp
  write_freeze.cpp
  USES base)
