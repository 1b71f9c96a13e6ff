// Writes the results as they come, as a table, CSV or JSON.
#pragma once

#include <stdio.h>

#include "case.h"

typedef enum { TABLE, CSV, JSON } Format;

typedef struct {
  FILE* stream;
  Format format;
  int threads;
  int lines;  ///< How many results have been written.
} Report;

void begin_report(const Report* report);
void report_result(Report* report, const Case* c, const Result* result);
void end_report(const Report* report);

/// These write to standard error, and only if it is a terminal.
void show_progress(const Case* c, int number, int count);
void clear_progress(void);
