farside_test(wrappers_test other_libraries_test.cpp wrappers_test.cpp NEEDS wrappers oshrun)
target_compile_definitions(wrappers_test PRIVATE
  CMAKE_PROGRAM="${CMAKE_COMMAND}" C_COMPILER="${CMAKE_C_COMPILER}" SANITIZERS="${FARSIDE_SANITIZE}")
