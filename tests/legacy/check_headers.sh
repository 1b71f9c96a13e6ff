#!/usr/bin/env bash
# Fails if a public header draws a warning in any standard, or if deprecation is not opt-in.
# Usage: check_headers.sh INCLUDE_FOLDER
set -euo pipefail
include=$1
export LC_ALL=C

# check COMPILER STANDARD HEADER [OPTION...]
check() {
  local language=c
  [[ $2 != c++* ]] || language=c++
  "$1" -x "$language" -std="$2" -I"$include" -fsyntax-only -Wall -Wextra -pedantic -Werror \
    "${@:4}" - <<END
#include <$3>
static long word;
int main(void) {
  start_pes(0);
  shmem_long_wait_until(&word, _SHMEM_CMP_EQ, _SHMEM_SYNC_VALUE);
  shmem_ctx_quiet(SHMEM_CTX_DEFAULT);
  return _my_pe();
}
END
}

fail() {
  echo "$*" >&2
  exit 1
}

for compiler in gcc clang; do
  for standard in c89 c99 c11 c17 c++98 c++11 c++14 c++17 c++20; do
    check $compiler $standard shmem.h || fail "$compiler -std=$standard: shmem.h"
    check $compiler $standard mpp/pshmem.h -DFARSIDE_SHORT_NAMES -DFARSIDE_VENDOR_NAMES \
      -include mpp/shmem.h -include mpp/shmemx.h ||
      fail "$compiler -std=$standard: the other headers"
    check $compiler $standard pshmem.h -DFARSIDE_INLINE || fail "$compiler -std=$standard: inline"
  done
  for header in pshmem.h shmemx.h pshmemx.h mpp/shmem.h mpp/shmemx.h; do
    check $compiler c89 $header || fail "$compiler: $header does not stand alone"
  done
  for standard in c89 c17 c++98 c++20; do
    warnings=$(check $compiler $standard pshmem.h -DFARSIDE_WARN_DEPRECATED -Wno-error 2>&1 |
      sed -n '/warning:/ { s/.*\(start_pes\|_my_pe\).* is deprecated.*/\1/; p }' | uniq)
    [[ $warnings == $'start_pes\n_my_pe' ]] ||
      fail "$compiler -std=$standard: FARSIDE_WARN_DEPRECATED warns of: $warnings"
  done
done
