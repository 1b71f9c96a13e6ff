# An emulated processor is too slow for a sanitizer.
if(FARSIDE_SANITIZE OR NOT TARGET farside-verbs)
  return()
endif()

add_library(verbs_stand_in SHARED stand_in.cpp)
target_include_directories(verbs_stand_in PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(verbs_stand_in SYSTEM PUBLIC ${FARSIDE_FOLDER_OF_infiniband_verbs_h})
target_link_libraries(verbs_stand_in PRIVATE ${CMAKE_DL_LIBS})

add_executable(all_to_all all_to_all.c)
target_link_libraries(all_to_all PRIVATE farside)

add_executable(bursts bursts.cpp)
target_link_libraries(bursts PRIVATE verbs_stand_in farside)
target_include_directories(bursts PRIVATE ${PROJECT_SOURCE_DIR})

add_executable(adapter_test adapter_test.cpp connections_test.cpp fabrics_test.cpp jobs_test.cpp)
target_link_libraries(adapter_test PRIVATE verbs_stand_in farside_finder farside_components
  farside_memheap_archive farside_test_support GTest::gtest_main)
set_target_properties(adapter_test PROPERTIES BUILD_RPATH ${FARSIDE_LIB_DIR}/farside)
target_compile_definitions(adapter_test PRIVATE STAND_IN="$<TARGET_FILE:verbs_stand_in>"
  ALL_TO_ALL="$<TARGET_FILE:all_to_all>" FAULTS="$<TARGET_FILE:faults>"
  BURSTS="$<TARGET_FILE:bursts>")
add_dependencies(adapter_test all_to_all bursts faults oshrun)
farside_network_test(lab_adapters
  ${PROJECT_SOURCE_DIR}/tests/rdma-lab/run $<TARGET_FILE:adapter_test> --gtest_brief=1)
