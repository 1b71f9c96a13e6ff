farside_layer(base
  diagnostics.cpp
  machine.cpp
  settings.cpp
  text.cpp)
