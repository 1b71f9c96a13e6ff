// The rows that write a file in TMPDIR. Each turn writes the same bytes of it, so that they time
// the library and the page cache, and not the disk. A size is what each rank writes.

#define _POSIX_C_SOURCE 200809L

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "rows.h"

enum { PIECE_WORDS = 64 / sizeof(long), PATH_BYTES = 4096 };

static MPI_File file;
static int descriptor;

static void open_file(Trial* trial) {
  const char* folder = getenv("TMPDIR");
  char path[PATH_BYTES];
  snprintf(path, sizeof path, "%s/oshbench-XXXXXX", folder ? folder : "/tmp");
  if (trial->me == 0) close(mkstemp(path));
  MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
  descriptor = open(path, O_RDWR);
  if (descriptor < 0) {
    perror("oshbench-mpi: cannot share a file in TMPDIR");
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                &file);
}

/// The ranks' pieces take turns in the file.
static void open_in_pieces(Trial* trial, long piece_words) {
  open_file(trial);
  const MPI_Aint piece_bytes = piece_words * (MPI_Aint)sizeof(long);
  MPI_Datatype piece, pattern_in_file;
  MPI_Type_contiguous((int)piece_words, MPI_LONG, &piece);
  MPI_Type_create_resized(piece, 0, piece_bytes * trial->pes, &pattern_in_file);
  MPI_Type_commit(&pattern_in_file);
  MPI_File_set_view(file, trial->me * piece_bytes, MPI_LONG, pattern_in_file, "native",
                    MPI_INFO_NULL);
  MPI_Type_free(&pattern_in_file);
  MPI_Type_free(&piece);
}

static void open_whole(Trial* trial) { open_in_pieces(trial, trial->words); }
static void open_mixed(Trial* trial) { open_in_pieces(trial, PIECE_WORDS); }

static void run_pwrite(Trial* trial, long begin, long end) {
  const long bytes = trial->words * (long)sizeof(long);
  for (long i = begin; i < end; i++) {
    trial->wrong += pwrite(descriptor, trial->arena->source, bytes, trial->me * bytes) != bytes;
  }
}

static void run_write_all(Trial* trial, long begin, long end) {
  for (long i = begin; i < end; i++) {
    MPI_File_write_at_all(file, 0, trial->arena->source, (int)trial->words, MPI_LONG,
                          MPI_STATUS_IGNORE);
  }
}

// The file is read without MPI, whose mistakes might cancel out.
static void check_pieces(Trial* trial, long piece_words) {
  MPI_Barrier(MPI_COMM_WORLD);
  for (long first = 0; first < trial->words; first += piece_words) {
    const long words = trial->words - first < piece_words ? trial->words - first : piece_words;
    const long offset = (first * trial->pes + trial->me * piece_words) * (long)sizeof(long);
    trial->wrong += pread(descriptor, trial->arena->dest + first, words * sizeof(long), offset) < 0;
  }
  expect_source(trial, trial->arena->dest, trial->words, trial->me, 0);
  close(descriptor);
  MPI_File_close(&file);
}

static void check_whole(Trial* trial) { check_pieces(trial, trial->words); }
static void check_mixed(Trial* trial) { check_pieces(trial, PIECE_WORDS); }

const Row file_rows[] = {
    {"pwrite", "plain pwrite by every rank, the yardstick for the next", run_pwrite, check_whole,
     open_whole, .sizes = "1m"},
    {"write_all", "File_write_at_all of one piece from each rank", run_write_all, check_whole,
     open_whole, .sizes = "1m"},
    {"write_mixed", "the same in interleaved pieces of 64 bytes", run_write_all, check_mixed,
     open_mixed, .sizes = "1m"},
    {0},
};
