set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
farside_generate(generate.py ${generated_dir})
farside_bindings(farside ${generated_dir})

farside_layer(shmem
  active_sets.cpp
  arguments.cpp
  atomics.cpp
  collective_call.cpp
  context_watch.cpp
  contexts.cpp
  exchanges.cpp
  extensions.cpp
  fortran.cpp
  library.cpp
  lock_seats.cpp
  locks.cpp
  memory.cpp
  open_requests.cpp
  ordering.cpp
  pending_puts.cpp
  race_events.cpp
  requests.cpp
  rma.cpp
  setup.cpp
  target.cpp
  team_memory.cpp
  team_regions.cpp
  teams.cpp
  waits.cpp
  USES runtime)

include(${PROJECT_SOURCE_DIR}/cmake/Libraries.cmake)
add_subdirectory(module)
