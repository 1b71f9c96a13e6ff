set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
farside_generate(generate_mpi.py ${generated_dir})
farside_bindings(mpi_abi ${generated_dir} P)

add_library(mpi_abi_layer OBJECT
  abi.cpp
  agreement.cpp
  attendant.cpp
  collective.cpp
  comm.cpp
  communicators.cpp
  completion.cpp
  data.cpp
  datatype.cpp
  engine.cpp
  engine_life.cpp
  engine_receive.cpp
  engine_send.cpp
  environment.cpp
  error_codes.cpp
  error_handlers.cpp
  errors.cpp
  exchanges.cpp
  file.cpp
  file_access.cpp
  file_rounds.cpp
  file_view.cpp
  generalized.cpp
  graphs.cpp
  grids.cpp
  groups.cpp
  info.cpp
  named_types.cpp
  operations.cpp
  packing.cpp
  partitioned.cpp
  plan.cpp
  point_to_point.cpp
  reducers.cpp
  reductions.cpp
  representations.cpp
  send_buffers.cpp
  sessions.cpp
  shared_position.cpp
  signature.cpp
  storage.cpp
  teams.cpp
  tool_controls.cpp
  tool_interface.cpp
  tool_measures.cpp
  type_constructors.cpp
  window.cpp
  window_access.cpp
  window_epochs.cpp
  window_orders.cpp)
farside_core_flags(mpi_abi_layer)
# It would join the loads of neighbouring fields that have just been stored. See status.hpp.
target_compile_options(mpi_abi_layer PRIVATE -fno-tree-slp-vectorize)

# That check needs the type information of the core's classes, which libfarside.so hides.
if(FARSIDE_SANITIZE MATCHES undefined)
  target_compile_options(mpi_abi_layer PRIVATE -fno-sanitize=vptr)
  target_compile_options(mpi_abi_entries PRIVATE -fno-sanitize=vptr)
endif()

# The archive and the shared library have the ABI's own names.
farside_libraries(mpi_abi mpi_abi_layer)
target_link_libraries(mpi_abi PRIVATE farside)
target_link_libraries(mpi_abi_static PUBLIC farside_static)
set_target_properties(mpi_abi PROPERTIES VERSION 1.0.0 BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
if(FARSIDE_VISIBILITY)
  target_link_options(mpi_abi PRIVATE LINKER:--version-script=${generated_dir}/hiding.map)
endif()

add_subdirectory(fortran)
