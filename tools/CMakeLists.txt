add_subdirectory(profiler)
add_subdirectory(oshrun)
add_subdirectory(wrappers)
add_subdirectory(oshinfo)
