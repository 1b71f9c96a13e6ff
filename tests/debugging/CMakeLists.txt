# The tests build the programs here, as their owners would.
farside_test(whereabouts_test whereabouts_test.cpp ../legacy/builder.cpp
             NEEDS farside farside_static mpi_abi mpi_abi_static oshrun farside-unruly)
target_compile_definitions(whereabouts_test PRIVATE
  SANITIZERS="${FARSIDE_SANITIZE}" UNRULY="$<TARGET_FILE:farside-unruly>")
