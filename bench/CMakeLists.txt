add_library(bench_common STATIC common/main.c common/measure.c)

add_library(oshbench_objects OBJECT
  oshbench/collective.c
  oshbench/library.c
  oshbench/point_to_point.c
  oshbench/reduce.c)
target_link_libraries(oshbench_objects PUBLIC bench_common farside)

add_executable(oshbench)
target_link_libraries(oshbench PRIVATE oshbench_objects)

if(BUILD_TESTING)
  set(oshrun ${FARSIDE_BIN_DIR}/oshrun)

  # These show that the results are right. None asserts a time.
  foreach(pes 1 2 3)
    add_test(NAME oshbench_${pes} COMMAND ${oshrun} -n ${pes} $<TARGET_FILE:oshbench> --quick)
  endforeach()

  add_executable(oshbench_with_short_put short_put.c)
  target_link_libraries(oshbench_with_short_put PRIVATE oshbench_objects)
  add_test(NAME oshbench_notices_missing_data
           COMMAND ${oshrun} -n 2 $<TARGET_FILE:oshbench_with_short_put> --quick put_1m.heap)
  set_tests_properties(oshbench_notices_missing_data PROPERTIES
    PASS_REGULAR_EXPRESSION "put_1m.heap: the data is wrong")

  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  set(this_build "'${FARSIDE_BIN_DIR}/oshcc'" "'${oshrun}'")
  add_test(NAME bench_compare
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/compare.py --quick --rounds 1
                   --install one ${this_build} --install other ${this_build})
  set_tests_properties(bench_compare PROPERTIES
    PASS_REGULAR_EXPRESSION "one / other.*barrier_all, 8 PEs.*launch to exit.*put / memcpy, heap")

  add_test(NAME bench_scale COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/scale.py
                                    ${FARSIDE_BIN_DIR} --pes 3 --rounds 1)
  set_tests_properties(bench_scale PROPERTIES
    PASS_REGULAR_EXPRESSION "shm . 3( . [0-9.]+)+ .*ucx . 3( . [0-9.]+)+ ")

  get_directory_property(tests TESTS)
  set_tests_properties(${tests} PROPERTIES TIMEOUT 120)
endif()

add_subdirectory(mpibench)
