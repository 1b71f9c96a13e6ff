#!/usr/bin/env bash
# legacy_codes.sh BIN_FOLDER
# The old C and Fortran codes, with both libraries, print on every network what they print on shm.
set -euo pipefail

bin=$1
tests=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/..

if [[ ${2-} == in-lab ]]; then
  for run in {verbs,udapl}:{c_shared,c_archive,fortran_archive}; do
    program=./${run#*:}
    echo "$run"
    "$bin/oshrun" -n 2 --transport "${run%:*}" "$program" | sort | diff "$program.expected" -
  done
  exit
fi

folder=$(mktemp -d -p "$PWD")
trap 'rm -rf "$folder"' EXIT
cd "$folder"
"$bin/oshcc" "$tests/legacy/programs/old_code.c" -o c_shared
"$bin/oshcc" -static-farside "$tests/legacy/programs/old_code.c" -o c_archive
"$bin/oshfort" -static-farside "$tests/legacy/programs/old_code.f" -o fortran_archive
for program in ./*; do
  "$bin/oshrun" -n 2 "$program" | sort >"$program.expected"
  [[ -s $program.expected ]]
done
"$tests/rdma-lab/run" -t 500 "$tests/network/legacy_codes.sh" "$bin" in-lab

"$bin/oshcc" -static "$tests/legacy/programs/old_code.c" -o c_static
if "$bin/oshrun" -n 2 --transport udapl ./c_static 2>refusal; then exit 1; fi
grep "a fully static program has no network transports" refusal
