# An API's generated headers and entry points, and its two libraries.

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
set(generator_dir ${PROJECT_SOURCE_DIR}/tools/generate)

# farside_generate(SCRIPT FOLDER)
# The generator runs while configuring, because it decides the list of objects. The build configures
# again when a table or the generator changes.
function(farside_generate script folder)
  file(GLOB_RECURSE inputs CONFIGURE_DEPENDS ${generator_dir}/*.py api/*.ini include/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inputs})
  execute_process(
    COMMAND ${Python3_EXECUTABLE} -B ${generator_dir}/${script}
            --layer ${CMAKE_CURRENT_SOURCE_DIR} --headers ${FARSIDE_INCLUDE_DIR}
            --sources ${folder} --version ${PROJECT_VERSION}
    COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# farside_fortran_modules(TARGET FOLDER MODULES NAME... SOURCES FILE...)
# The modules hold only interfaces, so the libraries have no Fortran in them and need no compiler.
function(farside_fortran_modules target folder)
  cmake_parse_arguments(PARSE_ARGV 2 fortran "" "" "MODULES;SOURCES")
  if(NOT FARSIDE_FORTRAN_COMPILER)
    list(JOIN fortran_MODULES ", " names)
    message(NOTICE "Farside: the Fortran modules (${names}) are left out, though the include files "
                   "work. They need gfortran.")
    return()
  endif()
  list(TRANSFORM fortran_MODULES REPLACE "(.+)" "${folder}/\\1.mod" OUTPUT_VARIABLE modules)
  add_custom_command(OUTPUT ${modules}
    COMMAND ${FARSIDE_FORTRAN_COMPILER} -fsyntax-only -J${folder} ${fortran_SOURCES}
    COMMAND ${CMAKE_COMMAND} -E touch ${modules}
    DEPENDS ${fortran_SOURCES} VERBATIM)
  add_custom_target(${target}_modules DEPENDS ${modules})
  add_dependencies(${target} ${target}_modules)
endfunction()

# objcopy needs machine code. Under LTO a forwarder would also be merged with its twin.
function(farside_without_lto target)
  target_compile_options(${target} PRIVATE -fno-lto)
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
endfunction()

add_library(farside_forwarder OBJECT ${generator_dir}/forwarder.c)
target_compile_definitions(farside_forwarder PRIVATE
  FARSIDE_WEAK_SYMBOLS=$<BOOL:${FARSIDE_WEAK_SYMBOLS}>)
target_compile_options(farside_forwarder PRIVATE -O2 -g0 -foptimize-sibling-calls
  -fvisibility=default -fno-sanitize=all -fno-stack-protector -fno-profile-arcs)
# Elsewhere that jump needs a register, and the compiler may take one that holds an argument.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(farside_forwarder PRIVATE -fno-plt)
endif()
farside_without_lto(farside_forwarder)

# farside_bindings(LIBRARY FOLDER)
# LIBRARY_entries has every profiling twin, with its public name as a weak alias. `split_objects` is
# set to the same bindings split up: the twins alone, and one forwarder for each public name.
function(farside_bindings library folder)
  set(entries ${library}_entries)
  add_library(${entries} OBJECT ${folder}/entries.cpp)
  farside_core_flags(${entries})
  farside_without_lto(${entries})
  # The tables leave some parameters unused. An entry fits in a cache line, if it starts on one.
  target_compile_options(${entries} PRIVATE -Wno-unused-parameter -falign-functions=64
    $<$<CXX_COMPILER_ID:GNU>:-Wno-missing-attributes>
    $<$<CXX_COMPILER_ID:Clang>:-Wno-return-type-c-linkage>)

  set(names ${folder}/public_names.txt)
  add_custom_command(OUTPUT ${folder}/twins.o
    COMMAND ${CMAKE_OBJCOPY} --strip-symbols=${names} $<TARGET_OBJECTS:${entries}> ${folder}/twins.o
    DEPENDS ${entries} $<TARGET_OBJECTS:${entries}> VERBATIM)

  file(STRINGS ${names} forwarders)
  list(TRANSFORM forwarders REPLACE "(.+)" "${folder}/forwarders/\\1.o")
  file(MAKE_DIRECTORY ${folder}/forwarders)
  add_custom_command(OUTPUT ${forwarders}
    COMMAND Python3::Interpreter ${generator_dir}/forwarders.py --objcopy ${CMAKE_OBJCOPY}
            --pattern $<TARGET_OBJECTS:farside_forwarder> --names ${names}
            --folder ${folder}/forwarders
    DEPENDS farside_forwarder $<TARGET_OBJECTS:farside_forwarder> ${generator_dir}/forwarders.py
    COMMENT "Making the forwarders of ${library}" VERBATIM)
  add_custom_target(${library}_split_bindings DEPENDS ${folder}/twins.o ${forwarders})
  set(split_objects ${folder}/twins.o ${forwarders} PARENT_SCOPE)
endfunction()

# farside_libraries(LIBRARY LAYER...)
# LIBRARY and LIBRARY_static, after farside_bindings. The archive always has forwarders: an alias
# would come in with its twin, and silently take the place of a definition in a shared tool.
function(farside_libraries library)
  add_library(${library} SHARED)
  if(FARSIDE_WEAK_SYMBOLS)
    target_link_libraries(${library} PRIVATE ${library}_entries)
  else()
    target_sources(${library} PRIVATE ${split_objects})
    add_dependencies(${library} ${library}_split_bindings)
  endif()
  # Exit and fork handlers must outlive a dlclose.
  target_link_options(${library} PRIVATE LINKER:-z,nodelete)
  set_target_properties(${library} PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${FARSIDE_LIB_DIR})

  add_library(${library}_static STATIC ${split_objects})
  add_dependencies(${library}_static ${library}_split_bindings)
  set_target_properties(${library}_static PROPERTIES
    OUTPUT_NAME ${library} ARCHIVE_OUTPUT_DIRECTORY ${FARSIDE_LIB_DIR})

  foreach(target ${library} ${library}_static)
    target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${FARSIDE_INCLUDE_DIR}>)
    target_link_libraries(${target} PRIVATE ${ARGN} PUBLIC Threads::Threads)
    farside_report_exhaustion(${target})
    install(TARGETS ${target} DESTINATION lib)
  endforeach()
endfunction()
