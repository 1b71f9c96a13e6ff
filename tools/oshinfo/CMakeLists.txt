find_package(CLI11 REQUIRED)

set(build_facts "Compiler: ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
foreach(option CMAKE_BUILD_TYPE FARSIDE_VISIBILITY FARSIDE_WEAK_SYMBOLS FARSIDE_COMPONENTS)
  string(APPEND build_facts "|${option}=${${option}}")
endforeach()

add_executable(oshinfo main.cpp)
target_link_libraries(oshinfo PRIVATE farside_finder farside_components farside_base_archive CLI11::CLI11)
target_compile_definitions(oshinfo PRIVATE FARSIDE_BUILD="${build_facts}")
# CLI11 is slow to optimise, and runs once.
target_compile_options(oshinfo PRIVATE -O0)
# The archive's way of finding modules, which works in a tree that has been moved.
set_target_properties(oshinfo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${FARSIDE_BIN_DIR}
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../lib/farside")
# AddressSanitizer calls dlopen from its own library, which a RUNPATH would not cover.
target_link_options(oshinfo PRIVATE LINKER:--disable-new-dtags)
install(TARGETS oshinfo RUNTIME DESTINATION bin)

# What `oshinfo --test` turns into.
add_library(oshinfo_test_objects OBJECT
  test/census.cpp test/main.cpp test/operations.cpp test/ring.cpp)
target_include_directories(oshinfo_test_objects PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(oshinfo_test_objects PUBLIC farside)
target_compile_options(oshinfo_test_objects PRIVATE ${FARSIDE_CORE_USER_FLAGS})
add_executable(oshinfo-test)
target_link_libraries(oshinfo-test PRIVATE oshinfo_test_objects)
set_target_properties(oshinfo-test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${FARSIDE_LIB_DIR}/farside
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/..)
add_dependencies(oshinfo oshinfo-test)
install(TARGETS oshinfo-test RUNTIME DESTINATION lib/farside)
