add_executable(profiled profiled.c)
target_link_libraries(profiled PRIVATE farside mpi_abi)

farside_test(profiler_test profiler_test.cpp LINK profile_reports
             NEEDS oshrun profiled farside-profile wrappers)
target_compile_definitions(profiler_test PRIVATE PROFILED="$<TARGET_FILE:profiled>")
