// A run from start to end, which all the benchmarks share.

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "library.h"
#include "measure.h"
#include "options.h"
#include "report.h"

enum { SAMPLE_NS = 4000000, QUICK_SAMPLE_NS = 50000, USAGE_ERROR = 2 };

static _Alignas(PAGE_BYTES) long globals[ARENA_BYTES(BLOCK_WORDS) / sizeof(long)];

static const char* reason_to_skip(const Case* c, const Options* options,
                                  const Conditions* conditions) {
  if (c->row->unavailable) return c->row->unavailable;
  if (c->row->needs_two_pes && library_pes() < 2) return "it needs two PEs";
  if (c->on_globals && span_of(c) > BLOCK_WORDS) return "globals hold only 1 MiB";
  if (!c->row->needs_threads || conditions->threads) return NULL;
  return options->threads ? "the library does not allow threads"
                          : "it needs --threads, which may slow the other rows";
}

/// Enough for every case, in whole blocks.
static long arena_words(const Options* options) {
  long words = BLOCK_WORDS;
  for (const Case* c = options->cases; c < options->cases + options->case_count; c++) {
    if (!c->on_globals && span_of(c) > words) words = span_of(c);
  }
  return (words + BLOCK_WORDS - 1) / BLOCK_WORDS * BLOCK_WORDS;
}

/// Only PE 0 has a stream. Returns whether all the data was right.
static bool run_cases(const Options* options, const Conditions* conditions, const Arena* arena,
                      FILE* stream) {
  const Arena global_arena = arena_in(globals, BLOCK_WORDS);
  Report report = {stream, options->format, conditions->threads, .lines = 0};
  bool right = true;
  if (stream) begin_report(&report);
  for (int i = 0; i < options->case_count; i++) {
    const Case* c = &options->cases[i];
    if (stream) show_progress(c, i + 1, options->case_count);
    Result result = {.skipped = reason_to_skip(c, options, conditions)};
    if (!result.skipped) result = measure(c, c->on_globals ? &global_arena : arena, conditions);
    if (result.wrong) right = false;
    if (!stream) continue;
    clear_progress();
    report_result(&report, c, &result);
    if (result.wrong) {
      fprintf(stderr, "%s: %s: the data is wrong, so its time means nothing.\n", program_name,
              c->name);
    }
  }
  if (stream) end_report(&report);
  return right;
}

static void complain_of_output(const char* path) {
  fprintf(stderr, "%s: cannot write %s: %s.\n", program_name, path ? path : "the results",
          strerror(errno));
}

static FILE* open_output(const char* path) {
  FILE* stream = path ? fopen(path, "w") : stdout;
  if (!stream) complain_of_output(path);
  return stream;
}

static bool close_output(FILE* stream, const char* path) {
  const bool written = fflush(stream) == 0 && !ferror(stream);
  if (!written) complain_of_output(path);
  if (path) fclose(stream);
  return written;
}

static int run(const Options* options, const Conditions* conditions) {
  const bool prints = library_my_pe() == 0;
  if (options->help) {
    if (prints) print_usage(stdout);
    return EXIT_SUCCESS;
  }
  if (*options->error) {
    if (prints) fprintf(stderr, "%s: %s. See --help.\n", program_name, options->error);
    return USAGE_ERROR;
  }

  const long words = arena_words(options);
  long* memory = open_memory(words);
  if (!memory) return EXIT_FAILURE;
  const Arena arena = arena_in(memory, words);
  *arena.lock = 0;

  FILE* stream = prints ? open_output(options->output) : NULL;
  bool good = !max_over_pes(prints && !stream) && run_cases(options, conditions, &arena, stream);
  if (stream && !close_output(stream, options->output)) good = false;
  close_memory(memory);
  return good ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char** argv) {
  const Options options = parse_options(argc, argv);

  // Rows repeat their operations without ordering them, which --check would report.
  setenv("FARSIDE_RACES", "off", 0);
  const long before_start = now_ns();
  const bool has_threads = library_start(options.threads > 0);
  const Conditions conditions = {.start_ns = now_ns() - before_start,
                                 .sample_ns = options.quick ? QUICK_SAMPLE_NS : SAMPLE_NS,
                                 .threads = has_threads ? options.threads : 0};

  const int status = run(&options, &conditions);
  library_barrier();  // A launcher may end PE 0 before it has spoken, if another PE fails first.
  library_end();
  free(options.cases);
  return status;
}
