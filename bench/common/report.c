#include "report.h"

#include <unistd.h>

#include "library.h"

static const char* status_of(const Result* result) {
  if (result->skipped) return "skipped";
  return result->wrong ? "wrong" : "ok";
}

static bool has_times(const Result* result) { return !result->skipped && !result->wrong; }
static double per_second(const Result* result) { return 1e9 / result->median; }

static double megabytes_per_second(const Case* c, const Result* result) {
  return (double)c->bytes * per_second(result) / 1e6;
}

static bool has_bandwidth(const Case* c) { return c->bytes && !c->row->size_is_not_moved; }

static void write_table_line(FILE* stream, const Case* c, const Result* result) {
  fprintf(stream, "%-24s ", c->name);
  if (has_times(result)) {
    fprintf(stream, "%13.2f %13.2f %13.2f %12.0f", result->median, result->least, result->most,
            per_second(result));
    if (has_bandwidth(c)) fprintf(stream, " %10.1f", megabytes_per_second(c, result));
  } else {
    fputs(status_of(result), stream);
    if (result->skipped) fprintf(stream, ": %s", result->skipped);
  }
  fputc('\n', stream);
}

static void write_csv_string(FILE* stream, const char* text) {
  fputc('"', stream);
  for (; *text; text++) {
    if (*text == '"') fputc('"', stream);
    fputc(*text, stream);
  }
  fputc('"', stream);
}

static void write_csv_line(FILE* stream, const Case* c, const Result* result) {
  write_csv_string(stream, library_name());
  fprintf(stream, ",%d,%s,%s,%ld,%s,%s,", library_pes(), c->name, c->row->name, c->bytes,
          memory_of(c), status_of(result));
  if (has_times(result)) {
    fprintf(stream, "%.3f,%.3f,%.3f,%.3f,", result->median, result->least, result->most,
            per_second(result));
    if (has_bandwidth(c)) fprintf(stream, "%.3f", megabytes_per_second(c, result));
    fputc(',', stream);
  } else {
    fputs(",,,,,", stream);
  }
  if (result->skipped) write_csv_string(stream, result->skipped);
  fputc('\n', stream);
}

static void write_json_string(FILE* stream, const char* text) {
  fputc('"', stream);
  for (; *text; text++) {
    if ((unsigned char)*text < ' ') {
      fprintf(stream, "\\u%04x", *text);
    } else {
      if (*text == '"' || *text == '\\') fputc('\\', stream);
      fputc(*text, stream);
    }
  }
  fputc('"', stream);
}

static void write_json_object(FILE* stream, const Case* c, const Result* result) {
  fprintf(stream, "{\"name\": \"%s\", \"row\": \"%s\", \"bytes\": %ld, ", c->name, c->row->name,
          c->bytes);
  fprintf(stream, "\"memory\": \"%s\", \"status\": \"%s\"", memory_of(c), status_of(result));
  if (has_times(result)) {
    fprintf(stream, ", \"median_ns\": %.3f, \"least_ns\": %.3f, \"most_ns\": %.3f", result->median,
            result->least, result->most);
    fprintf(stream, ", \"per_second\": %.3f", per_second(result));
    if (has_bandwidth(c)) {
      fprintf(stream, ", \"mb_per_second\": %.3f", megabytes_per_second(c, result));
    }
  } else if (result->skipped) {
    fputs(", \"reason\": ", stream);
    write_json_string(stream, result->skipped);
  }
  fputs("}\n", stream);
}

void begin_report(const Report* report) {
  FILE* stream = report->stream;
  switch (report->format) {
    case TABLE:
      fprintf(stream, "# %s, %d PEs, ", library_name(), library_pes());
      if (report->threads) fprintf(stream, "%d threads, ", report->threads);
      fprintf(stream, "nanoseconds for one operation\n%-24s %13s %13s %13s %12s %10s\n", "# row",
              "median", "least", "most", "per second", "MB/s");
      break;
    case CSV:
      fputs("library,pes,name,row,bytes,memory,status,", stream);
      fputs("median_ns,least_ns,most_ns,per_second,mb_per_second,reason\n", stream);
      break;
    case JSON:
      fputs("{\"library\": ", stream);
      write_json_string(stream, library_name());
      fprintf(stream, ", \"pes\": %d, \"threads\": %d, \"results\": [\n", library_pes(),
              report->threads);
      break;
  }
}

void report_result(Report* report, const Case* c, const Result* result) {
  switch (report->format) {
    case TABLE: write_table_line(report->stream, c, result); break;
    case CSV: write_csv_line(report->stream, c, result); break;
    case JSON:
      // The comma leads, so that each line is whole before the progress line follows it.
      fputs(report->lines ? ", " : "  ", report->stream);
      write_json_object(report->stream, c, result);
      break;
  }
  report->lines++;
  fflush(report->stream);
}

void end_report(const Report* report) {
  if (report->format == JSON) fputs("]}\n", report->stream);
}

void show_progress(const Case* c, int number, int count) {
  if (isatty(STDERR_FILENO)) fprintf(stderr, "[%d/%d] %s\r", number, count, c->name);
}

void clear_progress(void) {
  if (isatty(STDERR_FILENO)) fputs("\033[K", stderr);
}
