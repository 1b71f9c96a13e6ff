add_executable(oshinfo_faulty faults.c)
target_link_libraries(oshinfo_faulty PRIVATE oshinfo_test_objects)
# So that UCX finds its sendmsg.
set_target_properties(oshinfo_faulty PROPERTIES ENABLE_EXPORTS ON)

add_executable(oshinfo_test oshinfo_test.cpp)
target_link_libraries(oshinfo_test PRIVATE farside_test_support GTest::gtest_main)
add_dependencies(oshinfo_test oshinfo_faulty oshinfo oshrun farside-unruly)
target_compile_definitions(oshinfo_test PRIVATE
  FAULTY="$<TARGET_FILE:oshinfo_faulty>" UNRULY="$<TARGET_FILE:farside-unruly>")

add_test(NAME oshinfo_test COMMAND oshinfo_test --gtest_brief=1)
set_tests_properties(oshinfo_test PROPERTIES TIMEOUT 300)
farside_load(ALONE oshinfo_test) # It looks for the slowest pair of PEs.
