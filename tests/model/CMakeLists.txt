add_library(model_programs OBJECT program.cpp)
target_link_libraries(model_programs PUBLIC farside_test_support Threads::Threads)
# Every rank works out the memory of all, which is slow without this.
set_source_files_properties(program.cpp PROPERTIES COMPILE_OPTIONS -O1)

add_executable(shmem_model_test shmem_test.cpp)
target_link_libraries(shmem_model_test PRIVATE farside model_programs)
add_executable(mpi_model_test mpi_test.cpp ../mpi/suite.cpp)
target_link_libraries(mpi_model_test PRIVATE mpi_abi model_programs)

set(unruly $<TARGET_FILE:farside-unruly>)

# farside_model(NAME RANKS [OSHRUN_OPTION...])
function(farside_model name ranks)
  foreach(api shmem mpi)
    farside_network_test(model_${api}_${name}_${ranks} ${FARSIDE_BIN_DIR}/oshrun -n ${ranks} ${ARGN}
                         $<TARGET_FILE:${api}_model_test>)
    add_dependencies(${api}_model_test oshrun farside-unruly)
  endforeach()
endfunction()

farside_model(shm 16)
farside_model(unruly_mixed 7 --transport shm,${unruly} --mca node_size 3 -x UNRULY_LACKS_ATOMICS=1)
# A device's atomics go one at a time, which is slow where ranks share cores.
farside_model(unruly 2 --transport ${unruly} -x MODEL_SEEDS=3)
