find_package(GTest REQUIRED)

foreach(folder support unruly base memheap transport runtime shmem oshrun launch layers tools legacy
               network mpi debugging)
  add_subdirectory(${folder})
endforeach()
add_subdirectory(deaths)
add_subdirectory(fuzz)
