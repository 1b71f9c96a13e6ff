find_package(GTest REQUIRED)

foreach(folder support base memheap transport runtime shmem oshrun layers tools)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
