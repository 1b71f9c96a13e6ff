#!/bin/sh
# Fails if a function that the header declares is not called by any of the test programs.
# Usage: check_coverage.sh CC NM HEADER PROGRAM...
set -eu
cc=$1 nm=$2 header=$3
shift 3

called=$("$nm" --undefined-only "$@" | awk '{ sub(/@.*/, "", $NF); print $NF }')
# The preprocessor's line markers tell the library's own declarations from the system's.
declared=$("$cc" -std=c99 -E "$header" |
  awk -v folder="$(dirname "$header")" '/^# / { own = index($0, folder); next } own' |
  grep -oE '\b_?[a-z][a-z0-9_]* *\(' | tr -d ' (' | grep -vx 'visibility\|deprecated' | sort -u)

count=$(echo "$declared" | wc -l)
if [ "$count" -lt 1794 ]; then
  echo "found only $count functions in $header, which is fewer than OpenSHMEM 1.6 has" >&2
  exit 1
fi

missing=$(printf '%s\n--\n%s\n' "$called" "$declared" |
  awk '$0 == "--" { past = 1; next } !past { called[$0] } past && !($0 in called)')
if [ -n "$missing" ]; then
  printf 'no test calls these functions:\n%s\n' "$missing" >&2
  exit 1
fi
echo "all $count functions are called"
