# Nobody ships an instrumented build, and each of these takes a long time.
if(FARSIDE_SANITIZE)
  return()
endif()

foreach(source deb git)
  add_test(NAME package_from_${source}
           COMMAND ${PROJECT_SOURCE_DIR}/tests/deaths/with-two-users unshare --mount
                   ${CMAKE_CURRENT_SOURCE_DIR}/install_and_use.sh ${source} ${PROJECT_BINARY_DIR})
  set_tests_properties(package_from_${source} PROPERTIES TIMEOUT 1200 SKIP_RETURN_CODE 77)
endforeach()

add_test(NAME package_left_out
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/left_out.sh ${FARSIDE_FOLDER_OF_pmix_h})
farside_load(ONE_CORE package_from_deb package_left_out)
farside_load(TWO_CORES package_from_git)
