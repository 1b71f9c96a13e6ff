# The tests build the programs here, as their owners would.
farside_test(races_test messages_test.cpp races_test.cpp
  NEEDS wrappers oshrun farside-unruly)
target_compile_definitions(races_test PRIVATE
  SANITIZERS="${FARSIDE_SANITIZE}" UNRULY="$<TARGET_FILE:farside-unruly>")
set_tests_properties(races_test PROPERTIES TIMEOUT 600) # It runs about a thousand jobs.

farside_test(mpi_misuse_test mpi_misuse_test.cpp NEEDS wrappers oshrun)
target_compile_definitions(mpi_misuse_test PRIVATE SANITIZERS="${FARSIDE_SANITIZE}")

farside_load(SLEEPS races_test mpi_misuse_test)
