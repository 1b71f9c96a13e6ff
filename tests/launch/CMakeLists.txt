add_executable(cluster_job cluster_job.c)
target_link_libraries(cluster_job PRIVATE farside)

foreach(name ocean air)
  add_executable(${name} application_job.c)
  target_link_libraries(${name} PRIVATE farside mpi_abi)
  target_compile_definitions(${name} PRIVATE NAME="${name}")
endforeach()

add_executable(manager_job manager_job.cpp)
target_link_libraries(manager_job PRIVATE farside_finder farside_components farside_base_archive)
set_target_properties(manager_job PROPERTIES BUILD_RPATH ${FARSIDE_LIB_DIR}/farside)

find_program(FARSIDE_OPEN_MPI_RUN NAMES mpirun.openmpi orterun mpirun)

add_executable(launch_test applications_test.cpp engines_test.cpp signs_test.cpp)
target_link_libraries(launch_test PRIVATE farside_test_support GTest::gtest_main)
add_dependencies(launch_test air cluster_job manager_job ocean oshrun oshinfo wrappers)
string(COMPARE NOTEQUAL "${FARSIDE_SANITIZE}" "" sanitized)
target_compile_definitions(launch_test PRIVATE
  CLUSTER_JOB="$<TARGET_FILE:cluster_job>" MANAGER_JOB="$<TARGET_FILE:manager_job>"
  OCEAN="$<TARGET_FILE:ocean>" AIR="$<TARGET_FILE:air>"
  OPEN_MPI_RUN="${FARSIDE_OPEN_MPI_RUN}" SANITIZED=${sanitized})

add_test(NAME launch_one_node COMMAND launch_test --gtest_brief=1 --gtest_filter=-*ThreeNodes.*)
add_test(NAME launch_three_nodes COMMAND launch_test --gtest_brief=1 --gtest_filter=*ThreeNodes.*)
set_tests_properties(launch_one_node launch_three_nodes PROPERTIES TIMEOUT 300)
farside_load(ONE_CORE launch_one_node launch_three_nodes)
