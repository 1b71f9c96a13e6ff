# The generated headers and entry points. The generator runs while configuring, because it decides
# the list of objects, and the build configures again when a table or the generator changes.

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

set(generator_dir ${PROJECT_SOURCE_DIR}/tools/generate)
set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(GLOB generator_inputs CONFIGURE_DEPENDS ${generator_dir}/*.py api/*.ini include/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator_inputs})
execute_process(
  COMMAND ${Python3_EXECUTABLE} -B ${generator_dir}/generate.py
          --layer ${CMAKE_CURRENT_SOURCE_DIR} --headers ${FARSIDE_INCLUDE_DIR}
          --sources ${generated_dir} --version ${PROJECT_VERSION}
  COMMAND_ERROR_IS_FATAL ANY)

# Every profiling twin, with its public name as a weak alias.
add_library(farside_entries OBJECT ${generated_dir}/entries.cpp)
farside_core_flags(farside_entries)
# The tables leave some parameters unused. An entry fits in a cache line, if it starts on one.
target_compile_options(farside_entries PRIVATE -Wno-unused-parameter -falign-functions=64
  $<$<CXX_COMPILER_ID:GNU>:-Wno-missing-attributes>
  $<$<CXX_COMPILER_ID:Clang>:-Wno-return-type-c-linkage>)

add_library(farside_forwarder OBJECT api/forwarder.c)
target_compile_definitions(farside_forwarder PRIVATE
  FARSIDE_WEAK_SYMBOLS=$<BOOL:${FARSIDE_WEAK_SYMBOLS}>)
target_compile_options(farside_forwarder PRIVATE -O2 -g0 -foptimize-sibling-calls -fno-plt
  -fvisibility=default -fno-sanitize=all -fno-stack-protector -fno-profile-arcs)

# objcopy needs machine code. Under LTO a forwarder would also be merged with its twin.
foreach(target farside_entries farside_forwarder)
  target_compile_options(${target} PRIVATE -fno-lto)
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
endforeach()

# The same bindings split up: the twins alone, and one forwarder for each public name.
set(public_names ${generated_dir}/public_names.txt)
set(twins_object ${generated_dir}/twins.o)
add_custom_command(OUTPUT ${twins_object}
  COMMAND ${CMAKE_OBJCOPY} --strip-symbols=${public_names} $<TARGET_OBJECTS:farside_entries>
          ${twins_object}
  DEPENDS farside_entries $<TARGET_OBJECTS:farside_entries> VERBATIM)

file(STRINGS ${public_names} forwarder_objects)
list(TRANSFORM forwarder_objects REPLACE "(.+)" "${generated_dir}/forwarders/\\1.o")
file(MAKE_DIRECTORY ${generated_dir}/forwarders)
add_custom_command(OUTPUT ${forwarder_objects}
  COMMAND Python3::Interpreter ${generator_dir}/forwarders.py --objcopy ${CMAKE_OBJCOPY}
          --pattern $<TARGET_OBJECTS:farside_forwarder> --names ${public_names}
          --folder ${generated_dir}/forwarders
  DEPENDS farside_forwarder $<TARGET_OBJECTS:farside_forwarder> ${generator_dir}/forwarders.py
  COMMENT "Making the forwarders" VERBATIM)
add_custom_target(farside_split_bindings DEPENDS ${twins_object} ${forwarder_objects})
