// The command line and the output, which all the benchmarks share.

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "library.h"
#include "measure.h"
#include "row.h"

enum { SAMPLE_NS = 4000000, QUICK_SAMPLE_NS = 200000, MAX_CASES = 64, USAGE_ERROR = 2 };

/// A row on one kind of memory: one line of the output.
typedef struct {
  const Row* row;
  bool on_globals;
  bool chosen;
  char name[32];
} Case;

static Case cases[MAX_CASES];
static int case_count;
static Arena global_arena;

static void add_case(const Row* row, bool on_globals, const char* suffix) {
  if (case_count == MAX_CASES) abort();
  Case* added = &cases[case_count++];
  *added = (Case){.row = row, .on_globals = on_globals};
  snprintf(added->name, sizeof added->name, "%s%s", row->name, suffix);
}

static void add_cases(const Row* rows) {
  for (const Row* row = rows; row->name; row++) {
    add_case(row, false, row->also_on_globals ? ".heap" : "");
    if (row->also_on_globals) add_case(row, true, ".global");
  }
}

/// "g" chooses both "g.heap" and "g.global". Returns whether the name chose anything.
static bool choose(const char* name) {
  bool found = false;
  for (Case* c = cases; c < cases + case_count; c++) {
    if (strcmp(name, c->name) == 0 || strcmp(name, c->row->name) == 0) found = c->chosen = true;
  }
  return found;
}

static void print_usage(FILE* stream) {
  fprintf(stream,
          "usage: oshrun -n 2 %s [--quick] [ROW...]\n\n"
          "  --quick   take samples too short to trust, just to check the results\n\n"
          "Rows (all by default; a name without its suffix means each row of that name):\n",
          program_name);
  for (const Case* c = cases; c < cases + case_count; c++) {
    fprintf(stream, "  %-18s %s\n", c->name, c->row->summary);
  }
}

static int run_cases(bool all, long sample_ns) {
  const bool prints = library_my_pe() == 0;
  Arena* heap_arena = open_arena();
  if (!heap_arena) return EXIT_FAILURE;

  if (prints) {
    printf("# %s, %d PEs, nanoseconds for one operation\n", library_name(), library_pes());
    printf("%-18s %12s %12s %12s\n", "# row", "median", "least", "most");
  }
  int status = EXIT_SUCCESS;
  for (const Case* c = cases; c < cases + case_count; c++) {
    if (!all && !c->chosen) continue;
    const Result result = measure(c->row, c->on_globals ? &global_arena : heap_arena, sample_ns);
    if (!result.correct) status = EXIT_FAILURE;
    if (!prints) continue;
    if (result.correct) {
      printf("%-18s %12.2f %12.2f %12.2f\n", c->name, result.median, result.least, result.most);
      fflush(stdout);
    } else {
      fprintf(stderr, "%s: %s: the data is wrong, so its time means nothing.\n", program_name,
              c->name);
    }
  }
  close_arena(heap_arena);
  return status;
}

static int run_command_line(int argc, char** argv) {
  static const struct option options[] = {
      {"quick", no_argument, NULL, 'q'}, {"help", no_argument, NULL, 'h'}, {0}};
  const bool prints = library_my_pe() == 0;
  opterr = prints;

  long sample_ns = SAMPLE_NS;
  for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
    if (option != 'q') {
      if (prints) print_usage(option == 'h' ? stdout : stderr);
      return option == 'h' ? EXIT_SUCCESS : USAGE_ERROR;
    }
    sample_ns = QUICK_SAMPLE_NS;
  }
  for (int i = optind; i < argc; i++) {
    if (choose(argv[i])) continue;
    if (prints) {
      fprintf(stderr, "%s: there is no row '%s'. --help lists them.\n", program_name, argv[i]);
    }
    return USAGE_ERROR;
  }
  return run_cases(optind == argc, sample_ns);
}

int main(int argc, char** argv) {
  add_cases(point_to_point_rows);
  add_cases(collective_rows);

  library_start();
  const int status = run_command_line(argc, argv);
  library_end();
  return status;
}
