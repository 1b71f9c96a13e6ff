find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
add_test(NAME compatibility COMMAND Python3::Interpreter
         ${CMAKE_CURRENT_SOURCE_DIR}/compatibility_test.py ${PROJECT_BINARY_DIR})
set_tests_properties(compatibility PROPERTIES TIMEOUT 120)
