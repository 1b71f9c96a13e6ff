# The tests build the programs here, as their owners would.
farside_test(whereabouts_test shuffle_test.cpp whereabouts_test.cpp
             NEEDS farside farside_static mpi_abi mpi_abi_static oshinfo oshrun farside-unruly)
target_compile_definitions(whereabouts_test PRIVATE SANITIZERS="${FARSIDE_SANITIZE}"
  HAS_UCX=$<TARGET_EXISTS:farside-ucx> HAS_OFI=$<TARGET_EXISTS:farside-ofi>)
farside_load(SLEEPS whereabouts_test)
set_property(TEST whereabouts_test APPEND PROPERTY ENVIRONMENT_MODIFICATION "${libfabric_leaks}")
