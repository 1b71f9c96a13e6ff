# Precompiled headers of the standard library and of GoogleTest, which take most of a small file's time.

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  return()
endif()

set(standard_headers algorithm array atomic bit chrono cstdio cstdlib cstring functional map memory
                     mutex optional span string string_view unordered_map utility vector)
set(test_headers filesystem fstream future gmock/gmock.h gtest/gtest.h)
file(CONFIGURE OUTPUT nothing.cpp CONTENT "")

# farside_precompile(OWNER HEADERS NAME... USERS TARGET...)
# A user whose flags do not fit the owner's gets a warning, and reads the headers themselves.
function(farside_precompile owner)
  cmake_parse_arguments(PARSE_ARGV 1 its "" "" "HEADERS;USERS")
  list(TRANSFORM its_HEADERS REPLACE ".+" "<\\0>")
  target_precompile_headers(${owner} PRIVATE ${its_HEADERS})
  foreach(user ${its_USERS})
    target_precompile_headers(${user} REUSE_FROM ${owner})
    target_compile_options(${user} PRIVATE -Wno-error=invalid-pch)
  endforeach()
  # ccache would cache nothing that has a precompiled header, and preprocess each file for its key.
  if(CMAKE_CXX_COMPILER_LAUNCHER)
    set_target_properties(${owner} ${its_USERS} PROPERTIES CXX_COMPILER_LAUNCHER
      "env;CCACHE_SLOPPINESS=pch_defines,time_macros;CCACHE_DEPEND=1;${CMAKE_CXX_COMPILER_LAUNCHER}")
  endif()
endfunction()

set(core farside_base farside_memheap farside_transport farside_runtime farside_shmem mpi_abi_layer
         oshrun_parts profile_reports)
foreach(component verbs udapl ucx ofi pmix unruly)
  if(TARGET farside-${component})
    list(APPEND core farside-${component})
  endif()
endforeach()
add_library(precompiled_core OBJECT ${PROJECT_BINARY_DIR}/nothing.cpp)
farside_core_flags(precompiled_core)
farside_precompile(precompiled_core HEADERS ${standard_headers} USERS ${core})
farside_precompile(oshrun HEADERS ${standard_headers})

if(NOT BUILD_TESTING)
  return()
endif()

set(programs "")
get_directory_property(folders DIRECTORY tests SUBDIRECTORIES)
foreach(folder ${folders})
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_target_property(sources ${target} SOURCES)
    if(sources MATCHES "_test\\.cpp")
      list(APPEND programs ${target})
    endif()
  endforeach()
endforeach()
add_library(precompiled_tests OBJECT ${PROJECT_BINARY_DIR}/nothing.cpp)
target_link_libraries(precompiled_tests PRIVATE farside_test_support)
target_compile_options(precompiled_tests PRIVATE -fPIE)
set_target_properties(precompiled_tests PROPERTIES POSITION_INDEPENDENT_CODE OFF)
farside_precompile(precompiled_tests HEADERS ${standard_headers} ${test_headers} USERS ${programs})
