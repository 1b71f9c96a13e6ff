#include "options.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "library.h"
#include "sizes.h"

enum { DEFAULT_THREADS = 2 };

/// Which of a row's cases are wanted. NULL leaves the choice to the row.
typedef struct {
  const char *sizes, *memory;
} Filter;

void print_usage(FILE* stream) {
  fprintf(stream,
          "usage: %s %s [OPTION...] [ROW[_SIZE][.MEMORY]...]\n\n"
          "  --sizes LIST   bytes, as in 8,4k,1m; 8:256m is each power of two between them\n"
          "  --memory KIND  only heap, or only global; globals hold 1 MiB\n"
          "  --threads N    also run the rows with threads; bind each PE to enough cores\n"
          "  --format KIND  table, csv or json\n"
          "  --output FILE  write there, and not to standard output\n"
          "  --quick        take samples too short to trust, just to check the results\n\n"
          "Rows (all by default; S has sizes, G also runs on globals):\n",
          launch_example, program_name);
  for (const Row* const* list = row_lists; *list; list++) {
    for (const Row* row = *list; row->name; row++) {
      fprintf(stream, "  %-17s %c%c  %s\n", row->name, row->sizes ? 'S' : ' ',
              row->also_on_globals ? 'G' : ' ', row->summary);
    }
  }
}

/// Keeps the first error, which may be the cause of the others.
__attribute__((format(printf, 2, 3))) static void fail(Options* options, const char* format, ...) {
  if (*options->error) return;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(options->error, sizeof options->error, format, arguments);
  va_end(arguments);
}

static bool equal(const char* a, const char* b) { return strcmp(a, b) == 0; }

static void add_case(Options* options, Case added) {
  char size[SIZE_TEXT_BYTES] = "";
  if (added.bytes) format_size(added.bytes, size);
  const char* memory = memory_of(&added);
  snprintf(added.name, sizeof added.name, "%s%s%s%s%s", added.row->name, *size ? "_" : "", size,
           *memory ? "." : "", memory);
  for (int i = 0; i < options->case_count; i++) {
    if (equal(options->cases[i].name, added.name)) return;
  }
  options->cases = realloc(options->cases, (options->case_count + 1) * sizeof added);
  if (!options->cases) abort();
  options->cases[options->case_count++] = added;
}

/// Returns whether the row runs on the memory that is wanted.
static bool add_row(Options* options, const Row* row, Filter filter) {
  Sizes sizes = {.count = 1};
  if (row->sizes && !row->unavailable)
    parse_sizes(filter.sizes ? filter.sizes : row->sizes, &sizes);
  const bool heap = !filter.memory || equal(filter.memory, "heap");
  const bool globals = row->also_on_globals && (!filter.memory || equal(filter.memory, "global"));
  for (int i = 0; heap && i < sizes.count; i++) {
    add_case(options, (Case){.row = row, .bytes = sizes.bytes[i]});
  }
  for (int i = 0; globals && i < sizes.count; i++) {
    add_case(options, (Case){.row = row, .bytes = sizes.bytes[i], .on_globals = true});
  }
  return heap || globals;
}

static void add_all_rows(Options* options, Filter filter) {
  for (const Row* const* list = row_lists; *list; list++) {
    for (const Row* row = *list; row->name; row++) add_row(options, row, filter);
  }
  if (options->case_count == 0) fail(options, "no row runs on that memory");
}

static const Row* find_row(const char* name) {
  for (const Row* const* list = row_lists; *list; list++) {
    for (const Row* row = *list; row->name; row++) {
      if (equal(row->name, name)) return row;
    }
  }
  return NULL;
}

static const char* checked_sizes(Options* options, const char* text) {
  Sizes sizes;
  const char* problem = parse_sizes(text, &sizes);
  if (problem) fail(options, "bad size in '%s': %s", text, problem);
  return problem ? NULL : text;
}

static const char* checked_memory(Options* options, const char* text) {
  if (!equal(text, "heap") && !equal(text, "global")) {
    fail(options, "there is no memory '%s': use heap or global", text);
  }
  return text;
}

/// Ends `text` at its last `separator`, and returns what followed, or NULL if there is none.
static const char* cut_suffix(char* text, char separator) {
  char* found = strrchr(text, separator);
  if (found) *found++ = '\0';
  return found;
}

/// A size or a memory in the name wins over the options.
static void add_named_row(Options* options, const char* argument, Filter filter) {
  char name[128];
  snprintf(name, sizeof name, "%s", argument);
  const char* memory = cut_suffix(name, '.');
  const char* size = find_row(name) ? NULL : cut_suffix(name, '_');
  const Row* row = find_row(name);
  if (!row || (size && (!row->sizes || strspn(size, "0123456789") == 0))) {
    fail(options, "there is no row '%s'", argument);
    return;
  }
  if (memory) filter.memory = checked_memory(options, memory);
  if (size) filter.sizes = checked_sizes(options, size);
  if (!add_row(options, row, filter)) fail(options, "%s does not run on globals", name);
  if (row->needs_threads && options->threads == 0) options->threads = DEFAULT_THREADS;
}

static int parse_threads(Options* options, const char* text) {
  char* end = NULL;
  const long threads = strtol(text, &end, 10);
  if (!*end && threads >= 1 && threads <= MAX_THREADS) return (int)threads;
  fail(options, "--threads takes a number from 1 to %d, not '%s'", MAX_THREADS, text);
  return 0;
}

static Format parse_format(Options* options, const char* text) {
  if (equal(text, "csv")) return CSV;
  if (equal(text, "json")) return JSON;
  if (!equal(text, "table")) fail(options, "there is no format '%s': use table, csv or json", text);
  return TABLE;
}

Options parse_options(int argc, char** argv) {
  static const struct option known[] = {
      {"sizes", required_argument, NULL, 's'},   {"memory", required_argument, NULL, 'm'},
      {"threads", required_argument, NULL, 't'}, {"format", required_argument, NULL, 'f'},
      {"output", required_argument, NULL, 'o'},  {"quick", no_argument, NULL, 'q'},
      {"help", no_argument, NULL, 'h'},          {0}};
  Options options = {0};
  Filter filter = {0};
  for (int option; (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
    switch (option) {
      case 's': filter.sizes = checked_sizes(&options, optarg); break;
      case 'm': filter.memory = checked_memory(&options, optarg); break;
      case 't': options.threads = parse_threads(&options, optarg); break;
      case 'f': options.format = parse_format(&options, optarg); break;
      case 'o': options.output = optarg; break;
      case 'q': options.quick = true; break;
      case 'h': options.help = true; break;
      case ':': fail(&options, "%s needs a value", argv[optind - 1]); break;
      default:
        if (optopt) fail(&options, "there is no option '-%c'", optopt);
        fail(&options, "there is no option '%s'", argv[optind - 1]);
    }
  }
  if (optind == argc) add_all_rows(&options, filter);
  for (int i = optind; i < argc; i++) add_named_row(&options, argv[i], filter);
  return options;
}
