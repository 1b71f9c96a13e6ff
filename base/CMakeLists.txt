farside_layer(base
  diagnostics.cpp
  machine.cpp
  pmi_wire.cpp
  settings.cpp
  text.cpp)
