farside_test(runtime_test algorithms_test.cpp copy_choice_test.cpp runtime_test.cpp tasks_test.cpp
  LINK farside_runtime_archive)
# The scalar model must round as the kernels do.
target_compile_options(runtime_test PRIVATE -ffp-contract=off)
