#!/bin/sh
# Fails if a function that the header declares is not called by any of the test programs.
# Usage: check_coverage.sh CC NM HEADER LEAST PROGRAM...
# LEAST is how many the header is known to have, so that a failure to read it cannot pass.
set -eu
cc=$1 nm=$2 header=$3 least=$4
shift 4

called=$("$nm" --undefined-only "$@" | awk '{ sub(/@.*/, "", $NF); print $NF }')
# The preprocessor's line markers tell the library's own declarations from the system's.
# A type of function and an inline function have no symbol.
declared=$("$cc" -std=c99 -E "$header" |
  awk -v folder="$(dirname "$header")" '/^# / { own = index($0, folder); next } own' |
  sed '/^typedef/d; /^static .*{$/,/^}/d' |
  grep -oE '\b(_?[a-z]|MPIX?_)[A-Za-z0-9_]* *\(' | tr -d ' (' | grep -vx 'visibility\|deprecated' |
  sort -u)

count=$(echo "$declared" | wc -l)
if [ "$count" -lt "$least" ]; then
  echo "found only $count functions in $header, which has at least $least" >&2
  exit 1
fi

missing=$(printf '%s\n--\n%s\n' "$called" "$declared" |
  awk '$0 == "--" { past = 1; next } !past { called[$0] } past && !($0 in called)')
if [ -n "$missing" ]; then
  printf 'no test calls these functions:\n%s\n' "$missing" >&2
  exit 1
fi
echo "all $count functions are called"
