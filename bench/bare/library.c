// oshbench-bare: what the hardware allows. Pinned processes share one mapping, with no library.

#define _GNU_SOURCE

#include "../common/library.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "processes.h"

enum { DEFAULT_PES = 2, MAX_PES = 1024 };

const char program_name[] = "oshbench-bare";
const char launch_example[] = "[BARE_PES=2]";
const Row* const row_lists[] = {bare_rows, NULL};

/// Written by one process, and read by all.
typedef struct {
  _Alignas(LINE_PAIR_BYTES) atomic_long barriers;
  long value;
} Notice;

bool crowded;
static int me, pes = DEFAULT_PES;
static Notice* notices;
static int arenas_file;  ///< Made before the fork, and given its size later.
static char* arenas;
static long arena_bytes;

static void fail(const char* what) {
  fprintf(stderr, "%s: cannot %s: %m.\n", program_name, what);
  abort();
}

static void read_pes(void) {
  const char* text = getenv("BARE_PES");
  if (!text) return;
  char* end = NULL;
  const long number = strtol(text, &end, 10);
  if (*end || number < 1 || number > MAX_PES) {
    fprintf(stderr, "%s: BARE_PES is '%s'. Use 1 to %d.\n", program_name, text, MAX_PES);
    exit(EXIT_FAILURE);
  }
  pes = (int)number;
}

static void pin(void) {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) fail("list the CPUs");
  crowded = pes > CPU_COUNT(&cpus);
  const int mine = me % CPU_COUNT(&cpus);
  for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++) {
    if (CPU_ISSET(cpu, &cpus) && seen++ != mine) CPU_CLR(cpu, &cpus);
  }
  if (sched_setaffinity(0, sizeof cpus, &cpus) != 0) fail("pin a process");
}

// The others would wait for ever for a process that was killed.
static void end_if_killed(int number, siginfo_t* child, void* context) {
  (void)number, (void)context;
  if (child->si_code != CLD_EXITED) _exit(EXIT_FAILURE);
}

bool library_start(bool wants_threads) {
  (void)wants_threads;  // No row has any.
  read_pes();
  notices =
      mmap(NULL, pes * sizeof(Notice), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  arenas_file = memfd_create(program_name, 0);
  if (notices == MAP_FAILED || arenas_file < 0) fail("share memory");

  const struct sigaction on_child = {.sa_sigaction = end_if_killed,
                                     .sa_flags = SA_SIGINFO | SA_NOCLDSTOP | SA_RESTART};
  sigaction(SIGCHLD, &on_child, NULL);
  for (int pe = 1; pe < pes && me == 0; pe++) {
    const pid_t child = fork();
    if (child < 0) fail("fork");
    if (child == 0) me = pe;
  }
  if (me != 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
  pin();
  return false;
}

void library_end(void) {
  while (wait(NULL) > 0) continue;
}

const char* library_name(void) { return "bare loads and stores"; }
int library_my_pe(void) { return me; }
int library_pes(void) { return pes; }

long* open_memory(long words) {
  arena_bytes = (long)ARENA_BYTES(words);
  if (me == 0 && ftruncate(arenas_file, pes * arena_bytes) != 0) fail("size the shared memory");
  library_barrier();
  arenas = mmap(NULL, pes * arena_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, arenas_file, 0);
  if (arenas == MAP_FAILED) fail("map the shared memory");
  return (long*)(arenas + me * arena_bytes);
}

void close_memory(long* memory) {
  (void)memory;
  munmap(arenas, pes * arena_bytes);
}

void* address_on(int pe, void* mine) { return (char*)mine + (pe - me) * arena_bytes; }

void touch_next_pe(const Trial* trial) {
  library_barrier();
  long* dest = address_on(trial->next, trial->arena->dest);
  for (long i = 0; i < trial->span; i += PAGE_BYTES / sizeof(long)) dest[i] = 0;
}

void library_barrier(void) {
  static long barriers;
  // Pairs with the acquire in the other processes' waits.
  atomic_store_explicit(&notices[me].barriers, ++barriers, memory_order_release);
  for (int pe = 0; pe < pes; pe++) {
    if (pe != me) wait_for_at_least(&notices[pe].barriers, barriers);
  }
}

long max_over_pes(long value) {
  notices[me].value = value;
  library_barrier();
  for (int pe = 0; pe < pes; pe++) {
    if (notices[pe].value > value) value = notices[pe].value;
  }
  library_barrier();
  return value;
}
