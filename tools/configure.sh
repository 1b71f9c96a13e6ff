# shellcheck shell=bash
# How tools/demo and tools/test set up a build folder, and run its tests.

# configure SOURCE_FOLDER BUILD_FOLDER [CMAKE_OPTION...]
# CMake reads these variables only for a new folder, so one that was made by hand still works.
configure() {
  CMAKE_GENERATOR=Ninja CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache \
    cmake --log-level=WARNING -S "$1" -B "$2" "${@:3}"
}

# run_tests BUILD_FOLDER [CTEST_ARGUMENT...]
# cmake/Testing.cmake shares out the slots. Left alone, UCX would listen on every interface.
run_tests() {
  UCX_NET_DEVICES=lo CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$((2 * $(nproc) + 1))} \
    ctest --test-dir "$1" --output-on-failure --no-tests=error "${@:2}"
}
