# Any other build only lists the sources, which gives the linter their compile commands.
if(NOT FARSIDE_SANITIZE MATCHES fuzzer)
  file(GLOB sources *.cpp)
  add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${sources})
  target_include_directories(fuzz_sources PRIVATE ${PROJECT_SOURCE_DIR})
  return()
endif()

# Not the layers: those would take longer to build, and the harness replaces two of their files.
set(fuzzed
  base/counters.cpp
  base/light_mutex.cpp
  base/machine.cpp
  base/pmi_client.cpp
  base/pmi_wire.cpp
  base/text.cpp
  memheap/globals.cpp
  memheap/mapping.cpp
  memheap/mpool.cpp
  memheap/rdma_pool.cpp
  memheap/registration_cache.cpp
  memheap/shared_file.cpp
  memheap/unmap_watcher.cpp
  memheap/write_freeze.cpp
  runtime/messages/eager.cpp
  runtime/messages/messenger.cpp
  runtime/messages/payload.cpp
  runtime/messages/pipes.cpp
  runtime/messages/rendezvous.cpp
  runtime/messages/stream.cpp
  tools/oshrun/hosts.cpp
  tools/oshrun/pmi_server.cpp
  transport/copy.cpp
  transport/net/channel_completion.cpp
  transport/net/channel_packets.cpp
  transport/net/channel_posting.cpp
  transport/net/channel_relays.cpp
  transport/net/connection_limit.cpp
  transport/net/directory.cpp
  transport/net/eager_ring.cpp
  transport/net/exposures.cpp
  transport/net/network_channel.cpp
  transport/net/records.cpp
  transport/net/send_queue.cpp
  transport/net/sequencer.cpp
  transport/packet_reader.cpp
  transport/shm/node.cpp)
list(TRANSFORM fuzzed PREPEND ${PROJECT_SOURCE_DIR}/)
add_library(fuzzed STATIC ${fuzzed} harness.cpp pool.cpp)
target_include_directories(fuzzed PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(fuzzed PUBLIC _GLIBCXX_ASSERTIONS)

add_custom_target(fuzzers)

# farside_fuzzer(NAME [LIBFUZZER_OPTION...])
# Its test is short and the same each time. The dictionaries stand in for a corpus.
function(farside_fuzzer name)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzzed)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
  # Every refusal would start a search for leaks. The one at exit remains.
  add_test(NAME fuzz_${name}
           COMMAND fuzz_${name} -seed=1 -runs=10000 -timeout=60 -detect_leaks=0 ${ARGN})
endfunction()

set(dictionaries ${CMAKE_CURRENT_SOURCE_DIR}/dictionaries)
farside_fuzzer(hosts -dict=${dictionaries}/hosts)
farside_fuzzer(messenger)
farside_fuzzer(packets)
farside_fuzzer(pmi_client -dict=${dictionaries}/pmi)
farside_fuzzer(pmi_server -dict=${dictionaries}/pmi)
farside_fuzzer(records -max_len=8168)
farside_fuzzer(sizes -dict=${dictionaries}/sizes)
