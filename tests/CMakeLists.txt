find_package(GTest REQUIRED)

foreach(folder support unruly base memheap transport runtime shmem oshrun layers tools legacy network)
  add_subdirectory(${folder})
endforeach()
