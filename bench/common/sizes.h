// Sizes as people write them: 8, 4k, 1m, and lists and ranges of those.
#pragma once

enum { MAX_SIZES = 256, SIZE_TEXT_BYTES = 24 };

typedef struct {
  long bytes[MAX_SIZES];
  int count;
} Sizes;

/// Reads a list such as "8,24,4k:1m", where a range doubles from its first size up to its last.
/// Returns NULL, or what is wrong with the text.
const char* parse_sizes(const char* text, Sizes* sizes);

void format_size(long bytes, char text[SIZE_TEXT_BYTES]);
