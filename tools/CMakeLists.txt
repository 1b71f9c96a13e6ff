add_subdirectory(oshrun)
add_subdirectory(wrappers)
