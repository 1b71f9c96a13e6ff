find_package(GTest REQUIRED)

foreach(folder support base memheap transport runtime shmem oshrun launch layers tools legacy
               network mpi model verbs udapl ucx ofi cluster debugging races deaths limits fuzz
               profiler compatibility docs package)
  add_subdirectory(${folder})
endforeach()
