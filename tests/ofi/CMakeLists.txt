set(oshrun ${FARSIDE_BIN_DIR}/oshrun)
set(lab ${PROJECT_SOURCE_DIR}/tests/rdma-lab)
set(suite $<TARGET_FILE:mpi_suite>)
set(work $<TARGET_FILE:work_test>)
set(faults $<TARGET_FILE:faults_test> --gtest_brief=1 --gtest_filter=Ending.*)

if(NOT TARGET farside-ofi)
  return()
endif()

find_library(FARSIDE_LIBRARY_fabric fabric REQUIRED)
set(headers ${FARSIDE_FOLDER_OF_rdma_fabric_h})
set(isolated ${CMAKE_CURRENT_SOURCE_DIR}/isolated)
set(stand_in ${CMAKE_CURRENT_BINARY_DIR}/stand-in)

add_library(ofi_stand_in MODULE stand_in.cpp)
set_target_properties(ofi_stand_in PROPERTIES
  OUTPUT_NAME fabric SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${stand_in})
target_compile_definitions(ofi_stand_in PRIVATE REAL_LIBFABRIC="${FARSIDE_LIBRARY_fabric}")
target_include_directories(ofi_stand_in SYSTEM PRIVATE ${headers})
target_link_libraries(ofi_stand_in PRIVATE ${CMAKE_DL_LIBS})

add_executable(ofi_stranger stranger.cpp ${PROJECT_SOURCE_DIR}/transport/ofi/library.cpp)
target_include_directories(ofi_stranger PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(ofi_stranger SYSTEM PRIVATE ${headers})
target_link_libraries(ofi_stranger PRIVATE ${CMAKE_DL_LIBS})

add_executable(ofi_jobs jobs.c)
target_link_libraries(ofi_jobs PRIVATE farside ${CMAKE_DL_LIBS})

add_executable(ofi_test ofi_test.cpp)
target_link_libraries(ofi_test PRIVATE farside_finder farside_components farside_memheap_archive
                                       farside_test_support GTest::gtest_main)
set_target_properties(ofi_test PROPERTIES BUILD_RPATH ${FARSIDE_LIB_DIR}/farside)
target_compile_definitions(ofi_test PRIVATE
  JOBS="$<TARGET_FILE:ofi_jobs>" STRANGER="$<TARGET_FILE:ofi_stranger>" ISOLATED="${isolated}")
add_dependencies(ofi_test ofi_jobs ofi_stand_in ofi_stranger oshrun)

# ---- On TCP --------------------------------------------------------------------------------------

set(on_tcp --transport ofi -x FI_TCP_IFACE=lo -x FI_PROVIDER=net,tcp)
farside_suite(ofi 2 ${on_tcp})
farside_mpi_suite(ofi 3 ${on_tcp})
farside_network_test(work_ofi ${oshrun} -n 2 ${on_tcp}
                     ${work} --gtest_filter=Progress.*:Exposures.*:Packing.*:Tcp.*)
farside_network_test(faults_ofi env FI_TCP_IFACE=lo FI_PROVIDER=net,tcp TESTED_TRANSPORT=ofi ${faults})

# ---- With the rules of the native providers ------------------------------------------------------

farside_network_test(ofi_test env FI_TCP_IFACE=lo FI_PROVIDER=net,tcp,ofi_rxm
                     ${isolated} $<TARGET_FILE:ofi_test> --gtest_brief=1)
farside_suite(ofi_cxi 2 ${on_tcp} -x STAND_IN=cxi)
farside_suite(ofi_opx 2 ${on_tcp} -x STAND_IN=opx)
farside_mpi_suite(ofi_efa 2 ${on_tcp} -x STAND_IN=efa)
farside_network_test(work_ofi_cxi ${oshrun} -n 2 ${on_tcp} -x STAND_IN=cxi
                     ${work} --gtest_filter=Rdma.*:AdapterAtomics.*:Progress.*:Exposures.*:Packing.*)
set_tests_properties(ofi_test suite_ofi_cxi_2 suite_ofi_opx_2 mpi_ofi_efa_2 work_ofi_cxi PROPERTIES
  ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${stand_in})

get_directory_property(tests TESTS)
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT_MODIFICATION "${libfabric_leaks}")

# ---- On the kernel's RDMA stack ------------------------------------------------------------------

if(FARSIDE_SANITIZE)
  return()
endif()

# ofi_rxm sizes its completion queue for 1024 peers, which is more than Soft-RoCE has.
set(on_rxe ${lab}/run -e FI_PROVIDER=verbs,ofi_rxm -e FI_UNIVERSE_SIZE=64 -e LD_LIBRARY_PATH
           ${oshrun} -n 2 --transport ofi)
farside_network_test(lab_suite_ofi ${on_rxe} $<TARGET_FILE:shmem_suite>)
farside_network_test(lab_mpi_ofi ${on_rxe} ${suite})
farside_network_test(lab_work_ofi ${on_rxe} ${work}
                     --gtest_filter=Rdma.*:Progress.*:Cache.*)
