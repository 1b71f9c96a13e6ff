add_executable(mpi_suite
  bound_markers_test.cpp
  collectives_test.cpp
  communicators_test.cpp
  datatypes_test.cpp
  files_test.cpp
  large_counts_test.cpp
  mixed_collectives_test.cpp
  persistent_test.cpp
  pipes_test.cpp
  point_to_point_test.cpp
  suite.cpp
  tool_interface_test.cpp
  truncation_test.cpp
  windows_test.cpp)
target_link_libraries(mpi_suite PRIVATE mpi_abi farside_test_support)
add_dependencies(mpi_suite farside-unruly)

set(oshrun ${FARSIDE_BIN_DIR}/oshrun)
set(lab ${PROJECT_SOURCE_DIR}/tests/rdma-lab)
set(suite $<TARGET_FILE:mpi_suite>)
set(unruly $<TARGET_FILE:farside-unruly>)

# ---- Whole jobs ----------------------------------------------------------------------------------

foreach(program backlogs crowds disagreements early_data long_lists mismatches operation_thread
                scenarios second_life sessions steps wrong_tag)
  add_executable(mpi_${program} programs/${program}.c)
  target_include_directories(mpi_${program} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(mpi_${program} PRIVATE mpi_abi farside Threads::Threads)
endforeach()

farside_test(mpi_job_test job_test.cpp removed_names_test.cpp wrong_tag_test.cpp
  NEEDS mpi_wrong_tag mpi_scenarios mpi_steps mpi_sessions wrappers oshrun farside-unruly)
target_compile_definitions(mpi_job_test PRIVATE
  SCENARIOS="$<TARGET_FILE:mpi_scenarios>" STEPS="$<TARGET_FILE:mpi_steps>" UNRULY="${unruly}"
  SESSIONS="$<TARGET_FILE:mpi_sessions>" SANITIZERS="${FARSIDE_SANITIZE}"
  WRONG_TAG="$<TARGET_FILE:mpi_wrong_tag>" ABI_LIBRARY="$<TARGET_FILE:mpi_abi>"
  INCLUDE_DIR="${FARSIDE_INCLUDE_DIR}")

farside_test(mpi_disagreements_test disagreements_test.cpp NEEDS mpi_disagreements oshrun)
target_compile_definitions(mpi_disagreements_test PRIVATE
  DISAGREEMENTS="$<TARGET_FILE:mpi_disagreements>")

farside_test(mpi_mismatches_test mismatches_test.cpp
  NEEDS mpi_disagreements mpi_mismatches oshrun farside-unruly)
target_compile_definitions(mpi_mismatches_test PRIVATE UNRULY="${unruly}"
  DISAGREEMENTS="$<TARGET_FILE:mpi_disagreements>" MISMATCHES="$<TARGET_FILE:mpi_mismatches>")

farside_test(mpi_pressure_test pressure_test.cpp NEEDS mpi_backlogs mpi_crowds mpi_early_data
  mpi_long_lists mpi_operation_thread mpi_second_life oshrun farside-unruly)
target_compile_definitions(mpi_pressure_test PRIVATE UNRULY="${unruly}"
  BACKLOGS="$<TARGET_FILE:mpi_backlogs>" CROWDS="$<TARGET_FILE:mpi_crowds>"
  LONG_LISTS="$<TARGET_FILE:mpi_long_lists>"
  EARLY_DATA="$<TARGET_FILE:mpi_early_data>" SECOND_LIFE="$<TARGET_FILE:mpi_second_life>"
  OPERATION_THREAD="$<TARGET_FILE:mpi_operation_thread>" SANITIZERS="${FARSIDE_SANITIZE}")
farside_load(TWO_CORES mpi_pressure_test)
farside_load(SLEEPS mpi_mismatches_test)

# ---- The suite -----------------------------------------------------------------------------------

# farside_mpi_suite(NAME RANKS [OSHRUN_OPTION...] [ONLY FILTER])
function(farside_mpi_suite name ranks)
  cmake_parse_arguments(PARSE_ARGV 2 run "" ONLY "")
  list(TRANSFORM run_ONLY PREPEND --gtest_filter=)
  farside_network_test(mpi_${name}_${ranks}
                       ${oshrun} -n ${ranks} ${run_UNPARSED_ARGUMENTS} ${suite} ${run_ONLY})
endfunction()

foreach(ranks 1 2 3 5)
  farside_mpi_suite(shm ${ranks})
endforeach()
# That test counts eager sends, and a checked send is never eager.
farside_mpi_suite(checked 3 --mca check full ONLY -Tools.ATotalCountsOnlyWhileItsOwnHandleIsStarted)
farside_mpi_suite(two_copies 2 --mca single_copy 0)
farside_mpi_suite(messages 5 --mca node_collectives 0)
farside_mpi_suite(many_messages 2 ONLY ManyMessages.*)

farside_mpi_suite(unruly 2 --transport ${unruly})
farside_mpi_suite(unruly_cpu_atomics 3 --transport ${unruly} -x UNRULY_LACKS_ATOMICS=1
  --mca eager_rdma_num 2 --mca mpool_rdma_rcache_size_limit 100k)
farside_mpi_suite(unruly_mixed 5 --transport shm,${unruly} --mca node_size 2)
farside_mpi_suite(unruly_few_connections 4 --transport ${unruly} --mca max_connections 2)
farside_mpi_suite(unruly_cache 2 --transport ${unruly} ONLY RdmaCache.*)
farside_mpi_suite(unexpected_limit 3 --transport shm,${unruly} --mca node_size 2
  --mca unexpected_limit 64k ONLY UnexpectedLimit.*:Send.*:Matching.*:Probe.*)
farside_mpi_suite(max_eager_size 3 --transport shm,${unruly} --mca node_size 2
  --mca max_eager_size 100 ONLY MaxEagerSize.*:Send.*:Matching.*:Probe.*)

farside_mpi_suite(ucx 2 --transport ucx -x UCX_TLS=tcp,self -x UCX_NET_DEVICES=lo)

# An emulated processor is too slow for a sanitizer.
if(NOT FARSIDE_SANITIZE)
  foreach(network verbs udapl)
    # Naming RdmaCache adds it to the tests that run by default.
    farside_rdma_job(mpi_${network} ${network} -n 2 ${suite} --gtest_filter=*:RdmaCache.*)
  endforeach()
endif()

add_executable(mpi_resources_test resources_test.cpp suite.cpp)
target_link_libraries(mpi_resources_test PRIVATE mpi_abi farside_test_support PkgConfig::HWLOC)
add_dependencies(mpi_resources_test oshrun)
farside_network_test(mpi_resources_8 ${oshrun} -n 8 $<TARGET_FILE:mpi_resources_test>)

# ---- Every function ------------------------------------------------------------------------------

add_executable(mpi_local_test local_test.cpp suite.cpp)
target_link_libraries(mpi_local_test PRIVATE mpi_abi farside_test_support)
add_dependencies(mpi_local_test oshrun)
farside_network_test(mpi_local_2 ${oshrun} -n 2 $<TARGET_FILE:mpi_local_test>)

# RemovedNames builds and runs this program for itself.
add_library(mpi_removed OBJECT programs/removed.c)
target_link_libraries(mpi_removed PRIVATE mpi_abi)

farside_coverage_test(every_mpi_function_is_called mpi.h 674 ${suite}
  $<TARGET_FILE:mpi_local_test> $<TARGET_FILE:mpi_resources_test> $<TARGET_FILE:mpi_scenarios>
  $<TARGET_FILE:mpi_sessions> $<TARGET_FILE:mpi_steps> $<TARGET_OBJECTS:mpi_removed>)

# ---- Counts of work ------------------------------------------------------------------------------

add_executable(mpi_work_test peers_test.cpp suite.cpp tiers_test.cpp work_test.cpp)
target_link_libraries(mpi_work_test PRIVATE mpi_abi farside farside_test_support)
add_dependencies(mpi_work_test oshrun farside-unruly)
set(work $<TARGET_FILE:mpi_work_test>)

farside_network_test(mpi_tiers_64 ${oshrun} -n 64 --transport shm,${unruly} --mca node_size 8
                     ${work} --gtest_filter=Peers.*:Tiers.*)

# A sanitizer is too slow for the lab, and for operations that must follow closely to be packed.
if(NOT FARSIDE_SANITIZE)
  farside_network_test(mpi_work_ucx ${oshrun} -n 2 --transport ucx -x UCX_TLS=tcp,self
                       -x UCX_NET_DEVICES=lo ${work} --gtest_filter=Tcp.*)
  farside_rdma_job(mpi_work_verbs_2 verbs -n 2 ${work} --gtest_filter=Bulk.*)
  farside_rdma_job(mpi_work_verbs_3 verbs -n 3 ${work} --gtest_filter=Bulk.*)
  farside_rdma_job(mpi_work_udapl_2 udapl -n 2 ${work} --gtest_filter=Bulk.*)
endif()
