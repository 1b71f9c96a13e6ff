farside_layer(transport
  copy.cpp
  net/channel_completion.cpp
  net/channel_packets.cpp
  net/channel_posting.cpp
  net/channel_relays.cpp
  net/connection_limit.cpp
  net/device_choice.cpp
  net/directory.cpp
  net/eager_ring.cpp
  net/exposures.cpp
  net/network.cpp
  net/network_channel.cpp
  net/progress_thread.cpp
  net/records.cpp
  net/send_queue.cpp
  net/sequencer.cpp
  packet_reader.cpp
  shm/cross_memory.cpp
  shm/node.cpp
  shm/descriptor_passing.cpp
  shm/handshake.cpp
  USES memheap)

foreach(component verbs udapl ucx ofi unruly)
  include(${component}/component.cmake)
endforeach()

configure_file(direct.h ${FARSIDE_INCLUDE_DIR}/farside_direct.h COPYONLY)
