set(oshrun ${FARSIDE_BIN_DIR}/oshrun)
set(lab ${PROJECT_SOURCE_DIR}/tests/rdma-lab)
set(suite $<TARGET_FILE:shmem_suite>)
set(unruly $<TARGET_FILE:farside-unruly>)

add_executable(work_test
  exposure_test.cpp scale_test.cpp work_test.cpp packing_test.cpp cache_test.cpp)
target_link_libraries(work_test PRIVATE suite_harness)
set_source_files_properties(exposure_test.cpp PROPERTIES COMPILE_OPTIONS "${FARSIDE_CORE_USER_FLAGS}")
set(work $<TARGET_FILE:work_test>)

add_executable(faults faults.c)
target_link_libraries(faults PRIVATE farside)
add_executable(faults_test faults_test.cpp)
target_link_libraries(faults_test PRIVATE farside_test_support GTest::gtest_main)
target_compile_definitions(faults_test PRIVATE FAULTS="$<TARGET_FILE:faults>")
set(faults $<TARGET_FILE:faults_test> --gtest_brief=1)

function(farside_network_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
  if(name MATCHES "work_|_cache$|tiers")
    # They count packets and requests, and only operations that follow closely share one.
    farside_load(ALONE ${name})
  elseif(name MATCHES ^faults_)
    farside_load(SLEEPS ${name})
  else()
    farside_load(TWO_CORES ${name})
  endif()
endfunction()

# ---- With the unruly component -------------------------------------------------------------------

farside_suite(unruly 2 --transport ${unruly})
farside_suite(unruly_cpu_atomics 3 --transport ${unruly} -x UNRULY_LACKS_ATOMICS=1
  --mca eager_rdma_num 2 --mca max_eager_rdma_peers 1 --mca mpool_rdma_rcache_size_limit 100k)
farside_suite(unruly_no_rdma 3 --transport ${unruly} -x UNRULY_LACKS_RDMA=1)
farside_suite(unruly_mixed 5 --transport shm,${unruly} --mca node_size 2)
farside_suite(unruly_few_connections 4 --transport ${unruly} --mca max_connections 2)

set(on_unruly ${oshrun} --transport ${unruly})
farside_network_test(work_unruly ${on_unruly} -n 2 ${work}
                     --gtest_filter=Rdma.*:AdapterAtomics.*:Progress.*:Exposures.*:Packing.*)
farside_network_test(work_unruly_no_rdma ${on_unruly} -n 2 -x UNRULY_LACKS_RDMA=1
                     ${work} --gtest_filter=Progress.*:Exposures.*:Packing.*:Tcp.*)
farside_network_test(work_unruly_cpu_atomics ${on_unruly} -n 2 -x UNRULY_LACKS_ATOMICS=1
                     ${work} --gtest_filter=Rdma.PutsWithSignals*)
farside_network_test(work_unruly_one_ring
  ${on_unruly} -n 3 --mca max_eager_rdma_peers 1 ${work} --gtest_filter=OneRing.*)
farside_network_test(work_unruly_no_events ${on_unruly} -n 2 -x UNRULY_LACKS_EVENTS=1
                     ${work} --gtest_filter=Progress.*:Packing.*)
farside_network_test(work_unruly_slow_doorbell ${on_unruly} -n 2 -x UNRULY_DOORBELL_US=200
                     ${work} --gtest_filter=SlowDoorbell.*)
farside_network_test(work_unruly_relays ${oshrun} -n 16 --transport shm,${unruly} --mca node_size 4
                     --mca atomics cpu ${work} --gtest_filter=Relays.*)
farside_network_test(work_unruly_peers ${on_unruly} -n 16 ${work} --gtest_filter=Peers.*)
farside_network_test(work_unruly_few_connections ${on_unruly} -n 8 --mca max_connections 4
                     ${work} --gtest_filter=ConnectionLimit.*)
farside_network_test(faults_unruly env TESTED_TRANSPORT=${unruly} ${faults} --gtest_filter=-Lab.*)

# ---- With UCX on TCP -----------------------------------------------------------------------------

set(tcp UCX_TLS=tcp,self UCX_NET_DEVICES=lo)
list(TRANSFORM tcp PREPEND "-x;" OUTPUT_VARIABLE on_tcp)
farside_suite(ucx 2 --transport ucx ${on_tcp})
farside_suite(shm_ucx 3 --transport shm,ucx --mca node_size 2 ${on_tcp})
farside_network_test(work_ucx ${oshrun} -n 2 --transport ucx ${on_tcp}
                     ${work} --gtest_filter=Progress.*:Exposures.*:Packing.*:Tcp.*)
farside_network_test(work_ucx_relays ${oshrun} -n 16 --transport shm,ucx --mca node_size 4 ${on_tcp}
                     ${work} --gtest_filter=Relays.*)
farside_network_test(faults_ucx env ${tcp} TESTED_TRANSPORT=ucx
  "LSAN_OPTIONS=print_suppressions=0:suppressions='${CMAKE_CURRENT_SOURCE_DIR}/ucx_leaks.txt'"
  ${faults} --gtest_filter=Ending.*)

# ---- On the kernel's RDMA stack ------------------------------------------------------------------

# An emulated processor is too slow for a sanitizer.
if(FARSIDE_SANITIZE)
  return()
endif()

add_executable(lab_test secret_test.cpp watcher_test.cpp)
target_link_libraries(lab_test PRIVATE farside_finder farside_components farside_memheap_archive
                                       farside_test_support GTest::gtest_main)
set_target_properties(lab_test PROPERTIES BUILD_RPATH ${FARSIDE_LIB_DIR}/farside)
farside_network_test(lab_parts ${lab}/run $<TARGET_FILE:lab_test> --gtest_brief=1)

# farside_rdma_job(NAME TRANSPORT OSHRUN_ARGUMENT...)
function(farside_rdma_job name transport)
  string(REPLACE "shm," "" network ${transport})
  farside_network_test(lab_${name} ${lab}/on-adapter ${FARSIDE_BIN_DIR}/oshinfo ${network}
                       ${oshrun} --transport ${transport} ${ARGN})
endfunction()

foreach(network verbs udapl)
  farside_rdma_job(suite_${network} ${network} -n 2 ${suite})
  farside_rdma_job(suite_shm_${network} shm,${network} -n 3 --mca node_size 2 ${suite})
  farside_rdma_job(work_${network} ${network} -n 2
                   ${work} --gtest_filter=Rdma.*:Adapter*:Progress.*:Exposures.*:Packing.*:Cache.*)
  farside_network_test(lab_faults_${network}
    ${lab}/run -e TESTED_TRANSPORT=${network} ${faults} --gtest_filter=-Choice.*)
endforeach()
set(on_rxe ${lab}/run -e UCX_TLS=rc_verbs,ud_verbs,self ${oshrun} -n 2 --transport ucx)
farside_network_test(lab_suite_ucx ${on_rxe} ${suite})
farside_network_test(lab_work_ucx ${on_rxe} ${work} --gtest_filter=Rdma.*:Progress.*:Exposures.*:Cache.*)
# Only a real adapter holds on to the pages that the globals had before they moved.
farside_rdma_job(late_globals verbs -n 2 $<TARGET_FILE:only_mpi> $<TARGET_FILE:plug_in>)
farside_rdma_job(small_cache verbs -n 2 --mca mpool_rdma_rcache_size_limit 128k
                 ${work} --gtest_filter=SmallCache.*)
farside_rdma_job(no_cache udapl -n 2 --mca leave_pinned 0 ${work} --gtest_filter=NoCache.*)
farside_network_test(lab_suite_udapl_scm ${lab}/run ${oshrun} -n 2 --transport udapl
                     --mca udapl_adapter ofa-v2-scm --mca atomics cpu ${suite})

# With no setting, a job on two nodes finds verbs by itself.
set(sort $<TARGET_FILE:example_sort> 20000)
farside_network_test(lab_two_nodes ${lab}/on-two-nodes -n 4 -ppn 2 ${sort})
farside_network_test(lab_two_nodes_udapl ${lab}/on-two-nodes -n 2 -genv FARSIDE_TRANSPORT udapl ${sort})
farside_network_test(legacy_networks ${CMAKE_CURRENT_SOURCE_DIR}/legacy_codes.sh ${FARSIDE_BIN_DIR})
