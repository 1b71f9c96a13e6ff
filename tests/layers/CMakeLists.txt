find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
add_test(NAME check_layers_test
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_layers_test.py)
set_tests_properties(check_layers_test PROPERTIES TIMEOUT 120)
