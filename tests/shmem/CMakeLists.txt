# The main function and the helpers of every test program that runs as a job.
add_library(suite_harness OBJECT
  generic_routines.c
  named_routines.c
  overloaded_routines.cpp
  suite.cpp)
target_link_libraries(suite_harness PUBLIC farside farside_test_support)
target_compile_options(suite_harness PRIVATE -O0)
set_source_files_properties(generic_routines.c PROPERTIES COMPILE_DEFINITIONS FARSIDE_INLINE)

add_executable(shmem_suite
  collectives_test.cpp
  exchanges_test.cpp
  extensions_test.cpp
  heap_test.cpp
  nonblocking_test.cpp
  relocated_test.cpp
  rma_test.cpp
  splits_test.cpp
  sync_test.cpp
  team_memory_test.cpp
  teams_test.cpp)
target_link_libraries(shmem_suite PRIVATE suite_harness)

# farside_suite(NAME PES [OSHRUN_OPTION...])
function(farside_suite name pes)
  add_test(NAME suite_${name}_${pes} COMMAND oshrun -n ${pes} ${ARGN} $<TARGET_FILE:shmem_suite>)
  set_tests_properties(suite_${name}_${pes} PROPERTIES TIMEOUT 300)
  farside_load(TWO_CORES suite_${name}_${pes})
endfunction()

foreach(pes 1 2 3 8)
  farside_suite(shm ${pes} -x SUITE_SHARES_MEMORY=1)
endforeach()
farside_suite(messages 3 -x SUITE_SHARES_MEMORY=1 --mca node_collectives 0 --mca single_copy 0)
farside_suite(messages 8 -x SUITE_SHARES_MEMORY=1 --mca node_collectives 0)

farside_suite(checked 3 -x SUITE_SHARES_MEMORY=1 --mca check full)

add_executable(mistakes mistakes.c)
target_link_libraries(mistakes PRIVATE farside)
farside_test(mistakes_test mistakes_test.cpp NEEDS oshrun mistakes farside-unruly)
target_compile_definitions(mistakes_test PRIVATE
  MISTAKES="$<TARGET_FILE:mistakes>" UNRULY="$<TARGET_FILE:farside-unruly>")

add_executable(wrong_exchanges wrong_exchanges.c)
target_link_libraries(wrong_exchanges PRIVATE farside)
farside_test(wrong_exchanges_test wrong_exchanges_test.cpp NEEDS oshrun wrong_exchanges)
target_compile_definitions(wrong_exchanges_test PRIVATE PROGRAM="$<TARGET_FILE:wrong_exchanges>")

farside_test(inline_test inline_test.cpp NEEDS oshrun wrappers farside-unruly)
target_compile_definitions(inline_test PRIVATE UNRULY="$<TARGET_FILE:farside-unruly>")

add_executable(scenarios scenarios.c)
add_executable(large_scenarios scenarios.c large_globals.c)
foreach(program scenarios large_scenarios)
  target_link_libraries(${program} PRIVATE farside)
endforeach()

farside_test(job_test job_test.cpp NEEDS oshrun scenarios large_scenarios shmem_suite)
string(COMPARE NOTEQUAL "${FARSIDE_SANITIZE}" "" sanitized)
target_compile_definitions(job_test PRIVATE
  SCENARIOS="$<TARGET_FILE:scenarios>" LARGE_SCENARIOS="$<TARGET_FILE:large_scenarios>"
  SUITE="$<TARGET_FILE:shmem_suite>" SANITIZED=${sanitized})

add_executable(wrong_regions wrong_regions.c)
target_link_libraries(wrong_regions PRIVATE farside)
farside_test(wrong_regions_test wrong_regions_test.cpp NEEDS oshrun wrong_regions)
target_compile_definitions(wrong_regions_test PRIVATE
  PROGRAM="$<TARGET_FILE:wrong_regions>" SANITIZED=${sanitized})

farside_coverage_test(every_function_is_called shmemx.h 1794
                      $<TARGET_FILE:shmem_suite> $<TARGET_FILE:scenarios>)

farside_load(SLEEPS mistakes_test wrong_exchanges_test wrong_regions_test)
