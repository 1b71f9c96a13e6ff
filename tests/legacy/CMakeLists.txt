# The programs in programs/ and fortran/ are built by the tests, as their owners would build them.
farside_test(legacy_test
  exit_test.cpp
  fortran_test.cpp
  link_test.cpp
  module_test.cpp
  other_libraries_test.cpp
  profiling_test.cpp
  NEEDS wrappers oshrun farside-profile farside-unruly)
target_compile_definitions(legacy_test PRIVATE
  C_COMPILER="${CMAKE_C_COMPILER}" FORTRAN_COMPILER="${FARSIDE_FORTRAN_COMPILER}"
  SANITIZERS="${FARSIDE_SANITIZE}" UNRULY="$<TARGET_FILE:farside-unruly>")
if(TARGET farside-ucx)
  add_dependencies(legacy_test farside-ucx)
  set_source_files_properties(module_test.cpp PROPERTIES COMPILE_DEFINITIONS HAS_UCX)
endif()

add_test(NAME legacy_headers
         COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check_headers.sh ${FARSIDE_INCLUDE_DIR})
add_test(NAME legacy_symbols
         COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.sh ${FARSIDE_LIB_DIR}
                 ${PROJECT_BINARY_DIR}/shmem/generated/public_names.txt
                 $<BOOL:${FARSIDE_VISIBILITY}> $<BOOL:${FARSIDE_WEAK_SYMBOLS}>)
farside_load(ONE_CORE legacy_headers legacy_symbols)
