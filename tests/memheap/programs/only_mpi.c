// A program that calls only MPI. With an argument, it later loads that plug-in, which calls
// OpenSHMEM, while it has a thread, a window and messages at work on its globals.
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { kCount = 1 << 16 };

static char untouched[32 << 20];
static long source[kCount], dest[kCount], in_window[2], word = 7;
static volatile long ticks;
static atomic_int is_stopping;
static int me, pes;

/// A page of a private mapping that is only read takes no memory. One of a shared mapping does.
static void read_untouched(void) {
  struct rusage before, after;
  getrusage(RUSAGE_SELF, &before);
  for (size_t i = 0; i < sizeof untouched; i += 4096) CHECK(((volatile char*)untouched)[i] == 0);
  getrusage(RUSAGE_SELF, &after);
  printf("%ld KiB\n", after.ru_maxrss - before.ru_maxrss);
}

static void check_fork(void) {
  const long before = word;
  const pid_t child = fork();
  if (child == 0) _exit(word++ == before ? 0 : 1);
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0 && word == before);
}

static void* tick(void* count) {
  for (; !is_stopping; ++*(long*)count) ticks = ticks + 1;
  return NULL;
}

static void pass_through(MPI_Win window, long value) {
  in_window[1] = value + me;
  long got = 0;
  MPI_Win_fence(0, window);
  MPI_Put(&value, 1, MPI_LONG, (me + 1) % pes, 0, 1, MPI_LONG, window);
  MPI_Get(&got, 1, MPI_LONG, (me + 1) % pes, 1, 1, MPI_LONG, window);
  MPI_Win_fence(0, window);
  CHECK(in_window[0] == value && got == value + (me + 1) % pes);
}

static void load_late(const char* path) {
  MPI_Win window;
  MPI_Win_create(in_window, sizeof in_window, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  pass_through(window, 100);

  const int previous = (me + pes - 1) % pes;
  MPI_Request requests[2];
  for (int i = 0; i < kCount; ++i) source[i] = me + i;
  MPI_Irecv(dest, kCount, MPI_LONG, previous, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(source, kCount, MPI_LONG, (me + 1) % pes, 0, MPI_COMM_WORLD, &requests[1]);

  long count = 0;
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, tick, &count) == 0);
  void* plug_in = dlopen(path, RTLD_NOW);
  CHECK(plug_in);
  void (*add_to_next)(long*, long);
  *(void**)&add_to_next = dlsym(plug_in, "add_to_next");
  add_to_next(&word, me);
  is_stopping = 1;
  pthread_join(thread, NULL);

  CHECK(word == 7 + previous && ticks == count);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < kCount; ++i) CHECK(dest[i] == previous + i);
  pass_through(window, 200);
  MPI_Win_free(&window);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &pes);
  argc > 1 ? load_late(argv[1]) : read_untouched();
  check_fork();
  MPI_Finalize();
  return 0;
}
