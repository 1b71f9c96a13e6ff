find_package(GTest REQUIRED)

foreach(folder support base memheap transport runtime shmem oshrun layers tools legacy)
  add_subdirectory(${folder})
endforeach()
