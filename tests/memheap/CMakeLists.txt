farside_test(memheap_test allocator_test.cpp mapping_test.cpp registration_cache_test.cpp
             LINK farside_memheap_archive)

foreach(padding 8 4000000)
  add_executable(coupled_${padding} programs/coupled.c)
  target_compile_definitions(coupled_${padding} PRIVATE PADDING=${padding})
  target_link_libraries(coupled_${padding} PRIVATE mpi_abi farside)
endforeach()

# It is linked with libfarside, as build systems that drop --as-needed do.
add_executable(only_mpi programs/only_mpi.c)
target_link_options(only_mpi PRIVATE LINKER:--no-as-needed)
target_link_libraries(only_mpi PRIVATE mpi_abi farside Threads::Threads ${CMAKE_DL_LIBS})
add_library(plug_in MODULE programs/plug_in.c)
target_link_libraries(plug_in PRIVATE farside)

farside_test(globals_test executables_test.cpp only_mpi_test.cpp
             NEEDS oshrun wrappers farside-unruly coupled_8 coupled_4000000 only_mpi plug_in)
string(COMPARE NOTEQUAL "${FARSIDE_SANITIZE}" "" sanitized)
target_compile_definitions(globals_test PRIVATE UNRULY="$<TARGET_FILE:farside-unruly>"
  SMALL_EXECUTABLE="$<TARGET_FILE:coupled_8>" LARGE_EXECUTABLE="$<TARGET_FILE:coupled_4000000>"
  ONLY_MPI="$<TARGET_FILE:only_mpi>" PLUG_IN="$<TARGET_FILE:plug_in>" SANITIZED=${sanitized})
