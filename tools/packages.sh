# shellcheck shell=bash disable=SC2034 # The scripts that source this file use the lists.
# The Debian packages that Farside needs, and how to get them.
#
# An entry is PACKAGE or PACKAGE:SIGN. The sign is the program or header that shows, on another
# system, that the software is there. Without one, it is the program with the package's name.

build_packages=(
  g++:c++ cmake ninja-build:ninja ccache python3 pkg-config
  libcli11-dev:CLI/CLI.hpp libhwloc-dev:hwloc.h
)
test_packages=(
  libgtest-dev:gtest/gtest.h libgmock-dev:gmock/gmock.h clang gfortran autoconf make meson
  libibverbs-dev:infiniband/verbs.h libdapl-dev:dat2/udat.h libdapl2:dat2/udat.h mpich:mpiexec.hydra
  qemu-system-x86:qemu-system-x86_64 busybox-static:busybox cpio kmod xz-utils:xz iproute2:rdma
  ibverbs-providers:infiniband/verbs.h libucx-dev:ucp/api/ucp.h
  libfabric-dev:rdma/fabric.h
  python3-matplotlib:python3
  libpmix-dev:pmix.h openmpi-bin:ompi_info util-linux:unshare mount hostname
  gdb valgrind uidmap:newuidmap git dpkg-dev:dpkg-shlibdeps file
)
lint_packages=(clang-format clang-tidy flake8 mypy shellcheck)
fuzz_packages=(libclang-rt-14-dev:clang)
aarch64_packages=(
  g++-aarch64-linux-gnu:aarch64-linux-gnu-g++ gfortran-aarch64-linux-gnu:aarch64-linux-gnu-gfortran
  qemu-user:qemu-aarch64 googletest:gtest/gtest.h
)

on_debian_12() {
  grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

is_installed() {
  local package=${1%:*} sign=${1#*:}
  if on_debian_12; then
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package") == installed* ]]
  elif [[ $sign == *.h || $sign == *.hpp ]]; then
    [[ -e /usr/include/$sign ]] || pkg-config --exists "${sign%.h}" ||
      "${CXX:-c++}" -E -x c++ - <<<"#include <$sign>"
  else
    command -v "$sign"
  fi
} &>/dev/null

# need_packages ENTRY...
# Installs those that are missing. Where it cannot, it names them and fails.
need_packages() {
  local entry missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -y)
  for entry; do
    is_installed "$entry" || missing+=("${entry%:*}")
  done
  ((${#missing[@]} > 0)) || return 0

  if ! on_debian_12; then
    echo "Farside needs software that is missing here. Debian calls it: ${missing[*]}" >&2
    echo "  Install this system's packages for it, and run this again." >&2
    return 1
  fi
  if [[ $(id -u) != 0 ]]; then
    if ! command -v sudo >/dev/null; then
      echo "Farside needs packages that are missing, and there is no sudo. As root, run:" >&2
      echo "  apt-get update && apt-get install ${missing[*]}" >&2
      return 1
    fi
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing ${missing[*]}"
  "${apt[@]}" update && "${apt[@]}" install --no-install-recommends "${missing[@]}"
}
