# A module in every build: it needs no package, and only oshrun --shuffle asks for it.
farside_module(unruly ${FARSIDE_LIB_DIR}/farside unruly/unruly.cpp)
add_dependencies(farside_components farside-unruly)
install(TARGETS farside-unruly DESTINATION lib/farside)
