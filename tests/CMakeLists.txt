find_package(GTest REQUIRED)

foreach(folder support base memheap transport runtime shmem oshrun layers tools)
  add_subdirectory(${folder})
endforeach()
