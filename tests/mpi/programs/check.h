// A check that ends the job, for the small C programs.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                  \
  do {                                                                    \
    if (!(condition)) {                                                   \
      fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition); \
      _Exit(EXIT_FAILURE);                                                \
    }                                                                     \
  } while (0)
