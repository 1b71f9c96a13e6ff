farside_layer(runtime
  races/batches.cpp
  races/detector.cpp
  races/event.cpp
  races/loads_and_stores.cpp
  races/reporter.cpp
  races/shadow.cpp
  races/shared_state.cpp
  races/sites.cpp
  races/timeline.cpp
  races/watched.cpp
  messages/eager.cpp
  messages/messenger.cpp
  messages/payload.cpp
  messages/pipes.cpp
  messages/rendezvous.cpp
  messages/stream.cpp
  collectives/board.cpp
  collectives/board_collectives.cpp
  collectives/board_staging.cpp
  collectives/call_log.cpp
  collectives/call_order.cpp
  collectives/checked_call.cpp
  collectives/exchanges.cpp
  collectives/graph.cpp
  collectives/group.cpp
  collectives/kernels.cpp
  collectives/pe_list.cpp
  collectives/reductions.cpp
  collectives/schedule.cpp
  collectives/tiers.cpp
  collectives/trees.cpp
  job/block_table.cpp
  job/buffer_in_flight.cpp
  job/call_stack.cpp
  job/job.cpp
  job/job_info.cpp
  job/lifecycle.cpp
  job/node_block.cpp
  job/program_call.cpp
  job/race_detection.cpp
  job/symmetric_heap.cpp
  USES transport)

# A fused multiply-add would give other bits on some processors than on others.
set_source_files_properties(collectives/kernels.cpp PROPERTIES COMPILE_OPTIONS
  "-ffp-contract=off;-ftree-vectorize;$<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>")
