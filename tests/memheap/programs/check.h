// Ends the process, and so the job, at the first condition that does not hold.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))

static inline void fail(int line, const char* condition) {
  fprintf(stderr, "line %d: %s\n", line, condition);
  exit(3);
}
