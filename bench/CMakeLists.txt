add_library(bench_common STATIC
  common/checks.c
  common/main.c
  common/measure.c
  common/options.c
  common/report.c
  common/sizes.c)

add_library(oshbench_objects OBJECT
  oshbench/bucket_sort.c
  oshbench/bursts.c
  oshbench/collective.c
  oshbench/gups.c
  oshbench/halo.c
  oshbench/library.c
  oshbench/nonblocking.c
  oshbench/regions.c
  oshbench/threads.c
  oshbench/transfer.c
  oshbench/word.c
  oshbench/world.c)
target_link_libraries(oshbench_objects PUBLIC bench_common farside Threads::Threads)

add_executable(oshbench)
target_link_libraries(oshbench PRIVATE oshbench_objects)

add_executable(oshbench-mpi
  mpibench/collective.c
  mpibench/files.c
  mpibench/library.c
  mpibench/one_sided.c
  mpibench/point_to_point.c)
target_link_libraries(oshbench-mpi PRIVATE bench_common mpi_abi)

set_target_properties(oshbench oshbench-mpi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${FARSIDE_BIN_DIR}
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS oshbench oshbench-mpi RUNTIME DESTINATION bin)

add_executable(oshbench-bare bare/library.c bare/rows.c)
target_link_libraries(oshbench-bare PRIVATE bench_common)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
