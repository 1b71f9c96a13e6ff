find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
add_test(NAME docs COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/docs_test.py
                           ${FARSIDE_BIN_DIR})
set_tests_properties(docs PROPERTIES TIMEOUT 120)
