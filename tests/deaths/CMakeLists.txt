foreach(program debugged doomed dying gated)
  add_executable(${program} programs/${program}.c)
  target_link_libraries(${program} PRIVATE farside)
  add_dependencies(${program} oshrun farside-unruly)
endforeach()
# Valgrind 3.19 cannot read Clang's DWARF 5.
target_compile_options(debugged PRIVATE -O0 -gdwarf-4)

add_library(running_job STATIC running_job.cpp)
target_link_libraries(running_job PUBLIC farside_test_support)
set(unruly UNRULY="$<TARGET_FILE:farside-unruly>")

farside_test(deaths_test deaths_test.cpp LINK running_job NEEDS doomed dying)
target_compile_definitions(deaths_test PRIVATE
  DOOMED="$<TARGET_FILE:doomed>" DYING="$<TARGET_FILE:dying>" ${unruly})
farside_load(TWO_CORES deaths_test)

farside_test(debuggers_test debuggers_test.cpp NEEDS debugged wrappers)
string(COMPARE NOTEQUAL "${FARSIDE_SANITIZE}" "" sanitized)
target_compile_definitions(debuggers_test PRIVATE
  DEBUGGED="$<TARGET_FILE:debugged>" SANITIZED=${sanitized} ${unruly})

add_executable(isolation_test isolation_test.cpp)
target_link_libraries(isolation_test PRIVATE running_job GTest::gtest_main)
target_compile_definitions(isolation_test PRIVATE GATED="$<TARGET_FILE:gated>")
add_dependencies(isolation_test gated)
set(isolation $<TARGET_FILE:isolation_test> --gtest_brief=1)
add_test(NAME isolation_of_jobs COMMAND ${isolation} --gtest_filter=-AnotherUser.*)
add_test(NAME isolation_of_users
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-two-users ${isolation} --gtest_filter=AnotherUser.*)
set_tests_properties(isolation_of_jobs isolation_of_users PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
# They read /proc/net/unix, which skips rows while other sockets come and go.
farside_load(ALONE isolation_of_jobs isolation_of_users)
