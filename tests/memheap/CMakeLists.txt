farside_test(memheap_test allocator_test.cpp mapping_test.cpp registration_cache_test.cpp
             LINK farside_memheap_archive)

foreach(padding 8 4000000)
  add_executable(coupled_${padding} programs/coupled.c)
  target_compile_definitions(coupled_${padding} PRIVATE PADDING=${padding})
  target_link_libraries(coupled_${padding} PRIVATE mpi_abi farside)
endforeach()

farside_test(globals_test executables_test.cpp
             NEEDS oshrun farside-unruly coupled_8 coupled_4000000)
target_compile_definitions(globals_test PRIVATE UNRULY="$<TARGET_FILE:farside-unruly>"
  SMALL_EXECUTABLE="$<TARGET_FILE:coupled_8>" LARGE_EXECUTABLE="$<TARGET_FILE:coupled_4000000>")
