set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
farside_generate(generate_profiler.py ${generated_dir})

# What `oshrun --profile` preloads into each PE.
add_library(farside-profile MODULE record.cpp recorder.cpp traffic.cpp ${generated_dir}/wrappers.cpp)
farside_core_flags(farside-profile)
target_link_libraries(farside-profile PRIVATE mpi_abi farside)
set(versions ${CMAKE_CURRENT_SOURCE_DIR}/versions.map)
target_link_options(farside-profile PRIVATE LINKER:--version-script=${versions})
# Thousands of functions that only pass their arguments on. LTO would part them from their versions.
set_source_files_properties(${generated_dir}/wrappers.cpp PROPERTIES
  COMPILE_OPTIONS "-O1;-g0;-fno-lto;-fno-sanitize=all;$<$<CXX_COMPILER_ID:Clang>:-Wno-return-type-c-linkage>")
set_target_properties(farside-profile PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${FARSIDE_LIB_DIR}/farside
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/.. LINK_DEPENDS ${versions})
install(TARGETS farside-profile DESTINATION lib/farside)

# What oshrun makes of the records.
add_library(profile_reports STATIC page.cpp record.cpp summary.cpp)
target_link_libraries(profile_reports PUBLIC farside_base_archive)
