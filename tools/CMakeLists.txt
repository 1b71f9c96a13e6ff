if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/oshrun/CMakeLists.txt)
  add_subdirectory(oshrun)
endif()
