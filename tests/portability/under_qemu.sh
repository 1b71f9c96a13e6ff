#!/usr/bin/env bash
# under_qemu.sh AARCH64_BUILD_FOLDER NATIVE_OSHRUN
# Checks an AArch64 build's instructions, and runs its one-node tests under qemu-user.
set -euo pipefail

build=$1
launcher=$2
tests=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

qemu=(qemu-aarch64 -L /usr/aarch64-linux-gnu)
oshrun() { timeout 900 "$launcher" "$@"; }

"$tests/portability/check_instructions.py" "$build"
"${qemu[@]}" "$build/tests/runtime/runtime_test" --gtest_brief=1

for pes in 1 3; do
  oshrun -n $pes -x SUITE_SHARES_MEMORY=1 "${qemu[@]}" "$build/tests/shmem/shmem_suite"
  oshrun -n $pes "${qemu[@]}" "$build/tests/mpi/mpi_suite"
done
# The networks' common code, too.
oshrun -n 3 --transport "shm,$build/lib/farside/libfarside-unruly.so" --mca node_size 2 \
  "${qemu[@]}" "$build/tests/shmem/shmem_suite"

# expect OUTPUT [QEMU_OPTION...]
expect() { oshrun -n 2 "${qemu[@]}" "${@:2}" ./a.out | sort | diff - <(printf '%b' "$1"); }
old_code='0: 11 21 31 41 51 42 10000\n1: 10 20 30 40 50 42 10000\n'
undeclared='0 of 2 at 0\n1 of 2 at 0\n'

# The archive has the forwarders, and a static link the linker script.
for link in -static -static-farside -pie; do
  echo "Old codes, linked $link"
  "$build/bin/oshcc" $link "$tests/legacy/programs/old_code.c"
  expect "$old_code"
  "$build/bin/oshfort" $link -w "$tests/legacy/programs/old_code.f"
  expect "$old_code"
  "$build/bin/oshfort" $link "$tests/legacy/programs/undeclared.f90"
  expect "$undeclared"
done
expect "$undeclared" -E LD_PRELOAD="$build/lib/farside/libfarside-profile.so"

echo "The Fortran module"
"$build/bin/oshfort" -O2 -ffree-line-length-none \
  "$tests"/legacy/module/{checks,transfers,extensions,main}.F90
expect 'passed\npassed\n'
