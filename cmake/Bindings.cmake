# Runs the binding generator. It runs while configuring, because it decides the list of sources,
# and the build configures again when a table or the generator changes.

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

# Sets `generated_dir`, `entry_sources` and `forwarder_sources`.
macro(farside_generate_bindings)
  set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
  file(GLOB generator_inputs CONFIGURE_DEPENDS
    ${PROJECT_SOURCE_DIR}/tools/generate/*.py api/*.ini include/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator_inputs})
  execute_process(
    COMMAND ${Python3_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/tools/generate/generate.py
            --layer ${CMAKE_CURRENT_SOURCE_DIR} --headers ${FARSIDE_INCLUDE_DIR}
            --sources ${generated_dir} --version ${PROJECT_VERSION}
    COMMAND_ERROR_IS_FATAL ANY)
  include(${generated_dir}/sources.cmake)
endmacro()
