# The Fortran module `shmem`. Its entry points are a library of their own, which calls C's public
# names, so that a profiling tool in C sees them, and a program that has no use for them loads none.
set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
farside_generate(generate_shmem_module.py ${generated_dir})

add_library(farside_module OBJECT descriptors.cpp ${generated_dir}/entries.cpp)
farside_core_flags(farside_module)
farside_without_lto(farside_module)
# Thousands of entries that only pass their arguments on: this is the quickest way to compile them.
set_source_files_properties(${generated_dir}/entries.cpp PROPERTIES
  COMPILE_OPTIONS "-O1;-g0;-fno-inline;-foptimize-sibling-calls;-fno-sanitize=all")

add_library(farside-fortran SHARED)
target_link_libraries(farside-fortran PRIVATE farside_module farside)
set_target_properties(farside-fortran PROPERTIES SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${FARSIDE_LIB_DIR} BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)

add_library(farside-fortran_static STATIC $<TARGET_OBJECTS:farside_module>)
set_target_properties(farside-fortran_static PROPERTIES
  OUTPUT_NAME farside-fortran ARCHIVE_OUTPUT_DIRECTORY ${FARSIDE_LIB_DIR})
install(TARGETS farside-fortran farside-fortran_static DESTINATION lib)

set(module_dir ${PROJECT_BINARY_DIR}/${fortran_module_dir})
farside_fortran_modules(farside-fortran ${module_dir} MODULES shmem SOURCES ${module_dir}/shmem.f90)
add_dependencies(farside-fortran_static farside-fortran)
