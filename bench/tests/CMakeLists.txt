# These show that the results are right. None asserts a time.

add_executable(oshbench_lossy lossy.c)
target_link_libraries(oshbench_lossy PRIVATE oshbench_objects)

function(has_matplotlib result python)
  execute_process(COMMAND ${python} -c "import matplotlib" RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# The first Python on the path may not be the one that the system's matplotlib serves.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
find_program(FARSIDE_PLOTTING_PYTHON python3 VALIDATOR has_matplotlib)
set(python ${Python3_EXECUTABLE})
if(FARSIDE_PLOTTING_PYTHON)
  set(python ${FARSIDE_PLOTTING_PYTHON})
endif()

foreach(suite Rows Output CommandLine Compare)
  add_test(NAME bench.${suite}
           COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/bench_test.py ${suite})
  set_tests_properties(bench.${suite} PROPERTIES ENVIRONMENT
    "BIN=${FARSIDE_BIN_DIR};BARE=$<TARGET_FILE:oshbench-bare>;LOSSY=$<TARGET_FILE:oshbench_lossy>")
endforeach()

add_test(NAME bench_scale COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/bench/scale.py
                                  ${FARSIDE_BIN_DIR} --pes 3 --rounds 1)
set_tests_properties(bench_scale PROPERTIES
  PASS_REGULAR_EXPRESSION "shm . 3( . [0-9.]+)+ .*ucx . 3( . [0-9.]+)+ ")

add_test(NAME bench_all_to_all COMMAND Python3::Interpreter -B
  ${PROJECT_SOURCE_DIR}/bench/all_to_all.py ${FARSIDE_BIN_DIR} --shapes 2x3 --runs 1)
# With no packing, each PE connects to all three of the other node.
set_tests_properties(bench_all_to_all PROPERTIES
  PASS_REGULAR_EXPRESSION "6 . 2 . 16 . 0 . [0-9.]+ . [0-9.]+ . 3.0 . 3.0 . [0-9.]+ ")

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES TIMEOUT 120)
farside_load(TWO_CORES ${tests})
