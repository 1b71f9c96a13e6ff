find_package(PkgConfig REQUIRED)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.1)

# The parts that the unit tests also take.
add_library(oshrun_parts STATIC
  core_claims.cpp
  hosts.cpp
  layout.cpp
  line_merger.cpp
  mapping.cpp
  placement.cpp
  redirection.cpp
  topology.cpp)
target_link_libraries(oshrun_parts PUBLIC farside_base_archive PkgConfig::HWLOC)

add_executable(oshrun
  as_pe.cpp
  bulletin_reader.cpp
  command_line.cpp
  deadlock_watch.cpp
  descendants.cpp
  engines.cpp
  environment.cpp
  foreign_options.cpp
  forwarder.cpp
  front.cpp
  hand_over.cpp
  job.cpp
  main.cpp
  options.cpp
  part.cpp
  pmi_listener.cpp
  pmi_server.cpp
  processes.cpp
  profile.cpp
  program.cpp
  shuffle.cpp
  spawner.cpp
  whereabouts.cpp)
target_link_libraries(oshrun PRIVATE oshrun_parts profile_reports)
set_target_properties(oshrun PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${FARSIDE_BIN_DIR})
set_source_files_properties(engines.cpp PROPERTIES
  COMPILE_DEFINITIONS FARSIDE_HAS_PMIX=$<TARGET_EXISTS:farside-pmix>)

# Loading the C++ library, and copying its mappings at each fork, is much of a short job's time.
include(CheckLinkerFlag)
set(static_runtime -static-libstdc++ -static-libgcc)
check_linker_flag(CXX "${static_runtime}" FARSIDE_HAVE_STATIC_CXX_RUNTIME)
if(FARSIDE_HAVE_STATIC_CXX_RUNTIME AND NOT FARSIDE_SANITIZE)
  target_link_options(oshrun PRIVATE ${static_runtime})
endif()

install(TARGETS oshrun RUNTIME DESTINATION bin)
file(MAKE_DIRECTORY ${FARSIDE_BIN_DIR})
foreach(name mpiexec mpirun)
  file(CREATE_LINK oshrun ${FARSIDE_BIN_DIR}/${name} SYMBOLIC)
  install(FILES ${FARSIDE_BIN_DIR}/${name} DESTINATION bin)
endforeach()
