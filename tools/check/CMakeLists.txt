# What `oshcc --check` links. The archive leaves copies and allocations alone, since in a static
# link the library's own would pass for the program's.
add_library(farside-check SHARED allocations.cpp instrumentation.cpp pointers.cpp)
target_compile_definitions(farside-check PRIVATE FARSIDE_WRAPS_COPIES)
target_link_libraries(farside-check PRIVATE farside ${CMAKE_DL_LIBS})
set_target_properties(farside-check PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${FARSIDE_LIB_DIR}
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)

add_library(farside-check_static STATIC instrumentation.cpp pointers.cpp)
set_target_properties(farside-check_static PROPERTIES
  OUTPUT_NAME farside-check ARCHIVE_OUTPUT_DIRECTORY ${FARSIDE_LIB_DIR})

foreach(target farside-check farside-check_static)
  farside_core_flags(${target})
  target_compile_options(${target} PRIVATE -fno-sanitize=all
    $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mcx16>)
  install(TARGETS ${target} DESTINATION lib)
endforeach()

# GCC links ThreadSanitizer's library whenever its driver sees the option. Here the driver does not.
set(without_address "")
if(FARSIDE_SANITIZE MATCHES address)
  # The wrappers ask for it, and GCC cannot instrument for both. The program still links its library.
  set(without_address -fno-sanitize=address)
endif()
configure_file(check.specs ${FARSIDE_LIB_DIR}/farside/check.specs @ONLY)
install(FILES ${FARSIDE_LIB_DIR}/farside/check.specs DESTINATION lib/farside)
