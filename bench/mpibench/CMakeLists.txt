add_executable(mpibench collective.c library.c point_to_point.c)
target_link_libraries(mpibench PRIVATE bench_common mpi_abi)

if(BUILD_TESTING)
  set(oshrun ${FARSIDE_BIN_DIR}/oshrun)

  # These show that the results are right. None asserts a time.
  foreach(ranks 2 3)
    add_test(NAME mpibench_${ranks} COMMAND ${oshrun} -n ${ranks} $<TARGET_FILE:mpibench> --quick)
  endforeach()

  set(this_build "'${FARSIDE_BIN_DIR}/mpicc'" "'${oshrun}'")
  add_test(NAME bench_compare_mpi
           COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/bench/compare.py --mpi --quick
                   --rounds 1 --install one ${this_build} --install other ${this_build})
  set_tests_properties(bench_compare_mpi PROPERTIES
    PASS_REGULAR_EXPRESSION "best peer / one.*allreduce_1m")

  get_directory_property(tests TESTS)
  set_tests_properties(${tests} PROPERTIES TIMEOUT 120)
endif()
