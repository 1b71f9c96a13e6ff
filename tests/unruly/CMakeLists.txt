farside_module(unruly ${CMAKE_CURRENT_BINARY_DIR} unruly.cpp)
