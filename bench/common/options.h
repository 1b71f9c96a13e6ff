// The command line. It is read before the library starts, since it decides the thread level.
#pragma once

#include <stdio.h>

#include "case.h"
#include "report.h"

typedef struct {
  Case* cases;  ///< The caller frees them.
  int case_count;
  int threads;  ///< Zero unless they were asked for.
  bool quick, help;
  Format format;
  const char* output;  ///< NULL for standard output.
  char error[256];     ///< Empty if the command line is good.
} Options;

Options parse_options(int argc, char** argv);
void print_usage(FILE* stream);
