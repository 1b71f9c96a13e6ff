cmake_minimum_required(VERSION 3.25)
project(Farside VERSION 0.1.0 LANGUAGES C CXX)

option(FARSIDE_VISIBILITY "Export only the API from the shared library" ON)
option(FARSIDE_WEAK_SYMBOLS "Make the public names weak aliases of their profiling twins" ON)
option(FARSIDE_WERROR "Treat compiler warnings as errors" OFF)
option(BUILD_TESTING "Build the tests" ${PROJECT_IS_TOP_LEVEL})
set(FARSIDE_COMPONENTS dso CACHE STRING "Build the networks and PMIx as modules (dso) or static")
set_property(CACHE FARSIDE_COMPONENTS PROPERTY STRINGS dso static)
if(NOT FARSIDE_COMPONENTS MATCHES "^(dso|static)$")
  message(FATAL_ERROR "FARSIDE_COMPONENTS is '${FARSIDE_COMPONENTS}'. Use dso or static.")
endif()
set(FARSIDE_WITHOUT "" CACHE STRING "Components to leave out, such as udapl;ucx")
set(FARSIDE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Toolchain.cmake)
include(cmake/Bindings.cmake)

if(BUILD_TESTING)
  enable_testing()
endif()

# Lowest layer first.
foreach(folder base memheap transport runtime shmem mpi_compat tools examples bench)
  add_subdirectory(${folder})
endforeach()

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
