foreach(source halo.c hello.c histogram.cpp hybrid.c overlap.c ring.c sort.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE farside m)
  set_target_properties(example_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endforeach()
target_link_libraries(example_hybrid PRIVATE mpi_abi)

if(BUILD_TESTING)
  set(oshrun ${FARSIDE_BIN_DIR}/oshrun)

  add_test(NAME example_hello COMMAND ${oshrun} -n 3 $<TARGET_FILE:example_hello>)
  set_tests_properties(example_hello PROPERTIES
    PASS_REGULAR_EXPRESSION "PE 0 of 3 was greeted by PE 2")

  add_test(NAME example_ring COMMAND ${oshrun} -n 5 $<TARGET_FILE:example_ring>)
  set_tests_properties(example_ring PROPERTIES PASS_REGULAR_EXPRESSION "back, with 10\n")
  add_test(NAME example_histogram COMMAND ${oshrun} -n 3 $<TARGET_FILE:example_histogram>)
  set_tests_properties(example_histogram PROPERTIES
    PASS_REGULAR_EXPRESSION "^200 squares end in 6, and 0 in 7")

  foreach(pes 1 2 3 8)
    add_test(NAME example_halo_${pes} COMMAND ${oshrun} -n ${pes} $<TARGET_FILE:example_halo>)
    add_test(NAME example_overlap_${pes} COMMAND ${oshrun} -n ${pes} $<TARGET_FILE:example_overlap>)
    add_test(NAME example_sort_${pes} COMMAND ${oshrun} -n ${pes} $<TARGET_FILE:example_sort> 20000)
  endforeach()
  add_test(NAME example_hybrid COMMAND ${oshrun} -n 3 $<TARGET_FILE:example_hybrid>)
  add_test(NAME example_sort_one_key_each COMMAND ${oshrun} -n 5 $<TARGET_FILE:example_sort> 1)

  get_directory_property(tests TESTS)
  set_tests_properties(${tests} PROPERTIES TIMEOUT 60)
endif()
