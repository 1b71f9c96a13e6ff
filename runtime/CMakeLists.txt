farside_layer(runtime
  algorithms.cpp
  board.cpp
  call_stack.cpp
  charter.cpp
  claims.cpp
  group.cpp
  job.cpp
  kernels.cpp
  ledger.cpp
  letters.cpp
  lifecycle.cpp
  mailbox.cpp
  meeting.cpp
  message_collectives.cpp
  message_post.cpp
  node_block.cpp
  node_collectives.cpp
  node_staging.cpp
  pe_list.cpp
  schedule.cpp
  symmetric_heap.cpp
  tiered_collectives.cpp
  USES transport)

# A fused multiply-add would give other bits on some processors than on others.
set_source_files_properties(kernels.cpp PROPERTIES COMPILE_OPTIONS
  "-ffp-contract=off;-ftree-vectorize;$<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>")
