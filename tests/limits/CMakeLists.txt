add_library(hungry_objects OBJECT hungry.cpp)
target_include_directories(hungry_objects PRIVATE ${FARSIDE_INCLUDE_DIR})
add_executable(hungry $<TARGET_OBJECTS:hungry_objects>)
target_link_libraries(hungry PRIVATE mpi_abi farside ${CMAKE_DL_LIBS})
add_executable(hungry_archive $<TARGET_OBJECTS:hungry_objects>)
target_link_libraries(hungry_archive PRIVATE mpi_abi_static ${CMAKE_DL_LIBS})

farside_test(limits_test limits_test.cpp NEEDS hungry hungry_archive oshrun farside-unruly)
string(COMPARE NOTEQUAL "${FARSIDE_SANITIZE}" "" sanitized)
target_compile_definitions(limits_test PRIVATE SANITIZED=${sanitized}
  HUNGRY="$<TARGET_FILE:hungry>" HUNGRY_ARCHIVE="$<TARGET_FILE:hungry_archive>"
  UNRULY="$<TARGET_FILE:farside-unruly>")
farside_load(TWO_CORES limits_test)
