#include "sizes.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_BYTES = 1 << 30, UNIT = 1024 };

static const char units[] = "kmg";
static const char* const not_sizes = "write sizes as in 8,4k,1m or 8:256m";

/// Moves `text` past one size.
static const char* read_size(const char** text, long* bytes) {
  if (!isdigit((unsigned char)**text)) return not_sizes;
  char* end = NULL;
  const long number = strtol(*text, &end, 10);
  const char* unit = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;
  const long scale = unit ? 1L << (10 * (unit - units + 1)) : 1;
  *text = unit ? end + 1 : end;
  if (**text && !strchr(",:", **text)) return not_sizes;
  if (number > LARGEST_BYTES / scale) return "the largest size is 1g";
  *bytes = number * scale;
  return *bytes > 0 && *bytes % sizeof(long) == 0 ? NULL : "a size is a positive multiple of 8";
}

const char* parse_sizes(const char* text, Sizes* sizes) {
  sizes->count = 0;
  do {
    long first = 0;
    const char* problem = read_size(&text, &first);
    long last = first;
    if (!problem && *text == ':') {
      text++;
      problem = read_size(&text, &last);
    }
    if (problem) return problem;
    if (*text == ':') return not_sizes;
    if (last < first) return "a range goes from the smaller size to the larger";
    for (long bytes = first; bytes <= last; bytes *= 2) {
      if (sizes->count == MAX_SIZES) return "there are too many sizes for one run";
      sizes->bytes[sizes->count++] = bytes;
    }
  } while (*text++ == ',');
  return NULL;
}

void format_size(long bytes, char text[SIZE_TEXT_BYTES]) {
  char suffix[2] = "";
  for (const char* unit = units; *unit && bytes % UNIT == 0; unit++) {
    bytes /= UNIT;
    suffix[0] = *unit;
  }
  snprintf(text, SIZE_TEXT_BYTES, "%ld%s", bytes, suffix);
}
