farside_layer(memheap
  allocator.cpp
  executable.cpp
  digest.cpp
  extents.cpp
  globals.cpp
  imports.cpp
  mapping.cpp
  mpool.cpp
  rdma_pool.cpp
  registration_cache.cpp
  shared_file.cpp
  symbols.cpp
  unmap_watcher.cpp
  write_freeze.cpp
  USES base)
