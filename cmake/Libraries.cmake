# libfarside.so and libfarside.a, from the layers and the generated bindings.
#
# A public name is a weak alias of its profiling twin, or a forwarder in an object of its own. The
# archive always has forwarders: an alias would come in with its twin, and silently take the place
# of a definition in a shared tool.

set(layers farside_base farside_memheap farside_transport farside_runtime farside_shmem
           farside_finder farside_components)

add_library(farside SHARED)
if(FARSIDE_WEAK_SYMBOLS)
  target_link_libraries(farside PRIVATE farside_entries)
else()
  target_sources(farside PRIVATE ${twins_object} ${forwarder_objects})
  add_dependencies(farside farside_split_bindings)
endif()
target_link_libraries(farside PRIVATE ${layers})

if(FARSIDE_VISIBILITY)
  set(export_list ${generated_dir}/hiding.map)
else()
  set(export_list ${generated_dir}/open.map)
endif()
# The library's exit and fork handlers must outlive a dlclose.
target_link_options(farside PRIVATE LINKER:-z,nodelete LINKER:--version-script=${export_list})
set_target_properties(farside PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 1 LINK_DEPENDS ${export_list}
  LIBRARY_OUTPUT_DIRECTORY ${FARSIDE_LIB_DIR})

add_library(farside_static STATIC ${twins_object} ${forwarder_objects})
add_dependencies(farside_static farside_split_bindings)
target_link_libraries(farside_static PRIVATE ${layers})
set_target_properties(farside_static PROPERTIES
  OUTPUT_NAME farside ARCHIVE_OUTPUT_DIRECTORY ${FARSIDE_LIB_DIR})

foreach(library farside farside_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${FARSIDE_INCLUDE_DIR}>)
  target_link_libraries(${library} PUBLIC Threads::Threads)
endforeach()

# -lsma is the name that old makefiles use.
file(MAKE_DIRECTORY ${FARSIDE_LIB_DIR})
foreach(suffix so a)
  file(CREATE_LINK libfarside.${suffix} ${FARSIDE_LIB_DIR}/libsma.${suffix} SYMBOLIC)
  install(FILES ${FARSIDE_LIB_DIR}/libsma.${suffix} DESTINATION lib)
endforeach()
configure_file(static.ld ${FARSIDE_LIB_DIR}/farside/static.ld COPYONLY)

install(TARGETS farside farside_static DESTINATION lib)
install(FILES static.ld DESTINATION lib/farside)
install(DIRECTORY ${FARSIDE_INCLUDE_DIR}/ DESTINATION include)
