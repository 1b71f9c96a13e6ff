# The components: modules in lib/farside, or a part of both libraries.
#
# Whatever links `farside_components` gets the built-in components, or depends on the modules.

add_library(farside_components INTERFACE)
target_link_libraries(farside_components INTERFACE ${CMAKE_DL_LIBS})

# The loader. It is no part of a layer, so that only what links the components has it.
add_library(farside_finder OBJECT ${PROJECT_SOURCE_DIR}/base/components.cpp)
farside_core_flags(farside_finder)
target_include_directories(farside_finder PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
file(GENERATE OUTPUT component_list.def CONTENT "$<TARGET_PROPERTY:farside_finder,component_list>")

# farside_module(NAME FOLDER SOURCES...)
function(farside_module name folder)
  add_library(farside-${name} MODULE ${ARGN})
  farside_core_flags(farside-${name})
  farside_report_exhaustion(farside-${name})
  target_link_libraries(farside-${name} PRIVATE farside_module_exhaustion)
  # A component has no way to the core but what it is handed.
  if(NOT FARSIDE_SANITIZE)
    target_link_options(farside-${name} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(farside-${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

# farside_component(NAME PACKAGES "DEBIAN NAMES" HEADERS HEADER... LIBRARIES NAME... SOURCES FILE...
#                   [HINTS FOLDER...] [MACROS NAME...])
# MACROS are those that headers lack if they are too old.
function(farside_component name)
  cmake_parse_arguments(PARSE_ARGV 1 its "" PACKAGES "HEADERS;LIBRARIES;SOURCES;HINTS;MACROS")
  set(folders "")
  set(libraries "")
  foreach(header ${its_HEADERS})
    string(MAKE_C_IDENTIFIER FARSIDE_FOLDER_OF_${header} found)
    find_path(${found} ${header} HINTS ${its_HINTS})
    list(APPEND folders ${${found}})
  endforeach()
  foreach(library ${its_LIBRARIES})
    find_library(FARSIDE_LIBRARY_${library} ${library} HINTS ${its_HINTS})
    list(APPEND libraries ${FARSIDE_LIBRARY_${library}})
  endforeach()

  set(usable TRUE)
  if(name IN_LIST FARSIDE_WITHOUT OR "${folders};${libraries}" MATCHES "-NOTFOUND")
    set(usable FALSE)
  elseif(its_MACROS)
    list(TRANSFORM its_HEADERS REPLACE ".+" "#include <\\0>\n" OUTPUT_VARIABLE includes)
    list(TRANSFORM its_MACROS REPLACE ".+" "#ifndef \\0\n#error\n#endif\n" OUTPUT_VARIABLE tests)
    string(CONCAT probe ${includes} ${tests} "int main() {}")
    try_compile(usable SOURCE_FROM_VAR probe.cpp probe NO_CACHE
                CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${folders}")
  endif()

  if(NOT usable)
    message(NOTICE "Farside: the ${name} component is left out. It needs ${its_PACKAGES}.")
    set_property(TARGET farside_finder APPEND_STRING PROPERTY component_list
                 "LEFT_OUT(${name}, \"${its_PACKAGES}\")\n")
    return()
  elseif(FARSIDE_COMPONENTS STREQUAL "dso")
    message(STATUS "Farside: the ${name} component is a module")
    farside_module(${name} ${FARSIDE_LIB_DIR}/farside ${its_SOURCES})
    add_dependencies(farside_components farside-${name})
    install(TARGETS farside-${name} DESTINATION lib/farside)
  else()
    message(STATUS "Farside: the ${name} component is built in")
    add_library(farside-${name} OBJECT ${its_SOURCES})
    farside_core_flags(farside-${name})
    target_sources(farside_components INTERFACE $<TARGET_OBJECTS:farside-${name}>)
    target_link_libraries(farside_components INTERFACE ${libraries})
    set_property(TARGET farside_finder APPEND_STRING PROPERTY component_list "BUILT_IN(${name})\n")
    set_property(GLOBAL APPEND PROPERTY farside_built_in_libraries ${libraries})
  endif()
  target_include_directories(farside-${name} SYSTEM PRIVATE ${folders})
  target_link_libraries(farside-${name} PRIVATE ${libraries} ${CMAKE_DL_LIBS})
endfunction()
