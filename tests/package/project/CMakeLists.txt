# A user's project, which has tests of its own and has enabled only C in this folder.
cmake_minimum_required(VERSION 3.25)
project(User C)
include(CTest)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(Farside GIT_REPOSITORY ${GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Farside)
else()
  find_package(Farside 0.1 REQUIRED)
endif()

# program(NAME SOURCE LIBRARY...)
function(program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN} m)
  add_test(NAME ${name} COMMAND Farside::oshrun -n 3 $<TARGET_FILE:${name}>)
endfunction()

program(shared halo.c Farside::shmem)
program(static halo.c Farside::shmem_static)
program(fully_static halo.c Farside::shmem_fully_static)
program(hybrid hybrid.c Farside::mpi Farside::shmem)

add_executable(racy shmem_races.c)
target_link_libraries(racy PRIVATE Farside::shmem Farside::check)
add_test(NAME racy COMMAND Farside::oshrun -n 3 --check $<TARGET_FILE:racy> put_and_load wrong -1)
set_tests_properties(racy PROPERTIES PASS_REGULAR_EXPRESSION "data race on `x`")

if(NOT GIT_URL)
  find_package(MPI 5.0 REQUIRED)
  program(found_mpi hybrid.c MPI::MPI_C Farside::shmem)
endif()

add_subdirectory(fortran)
