add_library(farside_test_support STATIC command.cpp job.cpp ../legacy/builder.cpp)
target_include_directories(farside_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(farside_test_support PUBLIC
  FARSIDE_BUILD_DIR="${PROJECT_BINARY_DIR}" FARSIDE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_definitions(farside_test_support PRIVATE SANITIZERS="${FARSIDE_SANITIZE}")
target_link_libraries(farside_test_support PUBLIC GTest::gtest GTest::gmock)
# Optimising GoogleTest's macros triples the time to compile them.
target_compile_options(farside_test_support PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-O0>)

# farside_coverage_test(NAME HEADER LEAST PROGRAM...)
# Checks that the programs, between them, call every function of a public header.
function(farside_coverage_test name header least)
  add_test(NAME ${name} COMMAND sh ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_coverage.sh
           ${CMAKE_C_COMPILER} ${CMAKE_NM} ${FARSIDE_INCLUDE_DIR}/${header} ${least} ${ARGN})
endfunction()

# farside_test(NAME SOURCES... [LINK TARGET...] [NEEDS TARGET...])
# A GoogleTest program that runs as one process. NEEDS lists the programs that it starts.
function(farside_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "LINK;NEEDS")
  add_executable(${name} ${test_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${test_LINK} farside_test_support GTest::gtest_main)
  if(test_NEEDS)
    add_dependencies(${name} ${test_NEEDS})
  endif()
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
  farside_load(ONE_CORE ${name})
endfunction()
