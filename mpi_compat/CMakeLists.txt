set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
farside_generate(generate_mpi.py ${generated_dir})
farside_bindings(mpi_abi ${generated_dir})

add_library(mpi_abi_layer OBJECT
  core/abi.cpp
  core/error_codes.cpp
  core/error_handlers.cpp
  core/errors.cpp
  core/hardware.cpp
  core/info.cpp
  datatype/data.cpp
  datatype/datatype.cpp
  datatype/named_types.cpp
  datatype/operations.cpp
  datatype/packing.cpp
  datatype/reducers.cpp
  datatype/representations.cpp
  datatype/signature.cpp
  datatype/type_constructors.cpp
  request/completion.cpp
  request/generalized.cpp
  request/request.cpp
  request/request_watch.cpp
  request/send_buffers.cpp
  check/buffers.cpp
  check/inspection.cpp
  comm/comm.cpp
  comm/groups.cpp
  p2p/checked_messages.cpp
  p2p/message_watch.cpp
  p2p/partitioned.cpp
  p2p/point_to_point.cpp
  coll/agreement.cpp
  coll/call_buffers.cpp
  coll/collective.cpp
  coll/exchanges.cpp
  coll/reductions.cpp
  constructors/communicators.cpp
  constructors/graphs.cpp
  constructors/grids.cpp
  constructors/resources.cpp
  rma/window.cpp
  rma/window_access.cpp
  rma/window_checks.cpp
  rma/window_epochs.cpp
  rma/window_messages.cpp
  rma/window_watch.cpp
  io/file.cpp
  io/file_access.cpp
  io/file_rounds.cpp
  io/file_view.cpp
  io/shared_position.cpp
  io/storage.cpp
  env/environment.cpp
  env/error_reports.cpp
  env/job_holders.cpp
  env/leaks.cpp
  env/sessions.cpp
  env/teams.cpp
  tool/tool_controls.cpp
  tool/tool_interface.cpp
  tool/tool_measures.cpp)
farside_core_flags(mpi_abi_layer)
# It would join the loads of neighbouring fields that have just been stored. See status.hpp.
target_compile_options(mpi_abi_layer PRIVATE -fno-tree-slp-vectorize)
target_compile_options(mpi_abi_layer PRIVATE ${FARSIDE_CORE_USER_FLAGS})
target_compile_options(mpi_abi_entries PRIVATE ${FARSIDE_CORE_USER_FLAGS})

# The archive and the shared library have the ABI's own names.
farside_libraries(mpi_abi mpi_abi_layer)
target_link_libraries(mpi_abi PRIVATE farside)
target_link_libraries(mpi_abi_static PUBLIC farside_static)
set_target_properties(mpi_abi PROPERTIES VERSION 1.0.0 BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
if(FARSIDE_VISIBILITY)
  target_link_options(mpi_abi PRIVATE LINKER:--version-script=${generated_dir}/hiding.map)
endif()

add_subdirectory(fortran)
