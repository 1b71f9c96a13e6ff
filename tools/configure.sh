# shellcheck shell=bash
# How tools/demo and tools/test set up a build folder.

# configure SOURCE_FOLDER BUILD_FOLDER [CMAKE_OPTION...]
# CMake reads these variables only for a new folder, so one that was made by hand still works.
configure() {
  CMAKE_GENERATOR=Ninja CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache \
    cmake --log-level=WARNING -S "$1" -B "$2" "${@:3}"
}
