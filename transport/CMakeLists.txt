farside_layer(transport
  copy.cpp
  shm/node.cpp
  shm/rendezvous.cpp
  USES memheap)
