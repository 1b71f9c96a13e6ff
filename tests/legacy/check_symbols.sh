#!/usr/bin/env bash
# Fails if the libraries' symbols are not what the build options promise.
# Usage: check_symbols.sh LIB_FOLDER PUBLIC_NAMES VISIBILITY WEAK_SYMBOLS, with each option 0 or 1
set -euo pipefail
export LC_ALL=C
shared=$1/libfarside.so archive=$1/libfarside.a visibility=$3
public=$(sort "$2")
binding=T
((!$4)) || binding=W

# expect_none WHAT LINES
expect_none() {
  [[ -z $2 ]] && return
  printf '%s:\n%s\n' "$1" "$(head -n 20 <<<"$2")" >&2
  exit 1
}

# Lines of "NAME KIND".
defined() { nm --portability --defined-only "$@" | awk '$2 != "A" { print $1, $2 }' | sort -u; }
api() {
  awk -v kind="$binding" -v version="$1" '{ print $1 version, kind; print "p" $1 version, "T" }' \
    <<<"$public" | sort
}

expect_none "libfarside.so lacks" "$(comm -13 <(defined --dynamic "$shared") <(api @@FARSIDE_1))"
expect_none "libfarside.a lacks" "$(comm -13 <(defined "$archive") <(api ''))"

others=$(comm -23 <(defined --dynamic "$shared") <(api @@FARSIDE_1))
if ((visibility)); then
  expect_none "libfarside.so also exports" "$(awk '!/@FARSIDE_PRIVATE /' <<<"$others")"
else
  internal=$(nm --portability --defined-only --extern-only "$archive" |
    awk '$1 ~ /^_ZN7farside/ && $2 == "T" { print $1, $2 }' | sort -u)
  [[ -n $internal ]]
  expect_none "libfarside.so hides" "$(comm -23 <(echo "$internal") <(echo "$others"))"
fi
readelf --version-info "$shared" | grep -c 'Name: FARSIDE_PRIVATE$' >/dev/null

# A reference to a public name would show a tool one of the library's own calls.
referred=$(objdump --reloc "$archive" | awk '{ sub(/[-+]0x.*/, "", $3); print $3 }' | sort -u)
expect_none "the library calls" "$(comm -12 <(echo "$referred") <(echo "$public"))"
