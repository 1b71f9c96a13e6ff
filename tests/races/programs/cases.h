// A program of cases, each of which is wrong unless `cured` is set.
//
//   usage: PROGRAM CASE wrong|cured LATE_PE
//
// The late PE dawdles before each of its steps, which must not change the verdict.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int me, cured, late_pe;
static volatile long sink;

typedef struct {
  const char* name;
  void (*run)(void);
} Case;
#define CASE(name) \
  { #name, name }

static int on(int pe) {
  if (me == pe && pe == late_pe) usleep(3000);
  return me == pe;
}

static void run_case(const Case* cases, char** arguments) {
  while (cases->name && strcmp(cases->name, arguments[1]) != 0) cases++;
  if (!cases->name) abort();
  cured = strcmp(arguments[2], "cured") == 0;
  late_pe = (int)strtol(arguments[3], NULL, 10);
  cases->run();
}
