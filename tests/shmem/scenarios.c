// Whole programs for job_test.cpp to run and watch. The first argument picks one.
#define _GNU_SOURCE
#include <pthread.h>
#include <shmem.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/container.h"

// Status 1 belongs to the library's own errors.
enum { kScenarioFailed = 3, kKiB = 1024, kMiB = 1024 * kKiB };

#define CHECK(condition) check(condition, #condition, __LINE__)

static void check(bool holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "scenarios.c:%d: not true: %s\n", line, text);
  _Exit(kScenarioFailed);
}

static char** arguments;  // Those after the scenario's name.
static long word;
static long initialised_word = 5;

static bool argument_is(const char* text) { return strcmp(arguments[0], text) == 0; }
static long number(int index) { return strtol(arguments[index], NULL, 10); }

static int last_pe(void) { return shmem_n_pes() - 1; }
static int next_pe(void) { return (shmem_my_pe() + 1) % shmem_n_pes(); }
static int previous_pe(void) { return (shmem_my_pe() + last_pe()) % shmem_n_pes(); }

static bool is_initialized(void) {
  int initialized = -1;
  shmem_query_initialized(&initialized);
  return initialized != 0;
}

/// Collective. Shows that `*target` is symmetric.
static void pass_round(long* target, long value) {
  shmem_barrier_all();
  shmem_long_p(target, value + shmem_my_pe(), next_pe());
  shmem_barrier_all();
  CHECK(*target == value + previous_pe());
  CHECK(shmem_long_g(target, next_pe()) == value + shmem_my_pe());
  shmem_barrier_all();
}

static void use_globals_and_heap(void) {
  long* const block = shmem_malloc(sizeof *block);
  pass_round(&word, 100);
  pass_round(&initialised_word, 200);
  pass_round(block, 300);
  shmem_free(block);
}

static int hello(void) {
  shmem_init();
  use_globals_and_heap();
  printf("PE %d of %d\n", shmem_my_pe(), shmem_n_pes());
  shmem_finalize();
  return 0;
}

static int only_start_pes(void) {
  start_pes(0);
  return 0;
}

static int init_again(void) {
  for (long round = 0; round < 3; ++round) {
    CHECK(!is_initialized());
    int provided = -1;
    CHECK(shmem_init_thread(SHMEM_THREAD_SINGLE + (int)round, &provided) == 0);
    CHECK(provided >= SHMEM_THREAD_SINGLE + round && is_initialized());
    CHECK(shmem_long_g(&initialised_word, next_pe()) == (round == 0 ? 5 : round));
    use_globals_and_heap();

    // The last finalize releases these, and the next heap starts afresh.
    long* const block = shmem_calloc(kMiB, sizeof *block);
    CHECK(block != NULL && block[kMiB - 1] == 0);
    pass_round(&block[kMiB - 1], 1);
    shmem_team_t team = SHMEM_TEAM_INVALID;
    shmem_ctx_t ctx = SHMEM_CTX_INVALID;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, shmem_n_pes(), NULL, 0, &team) == 0);
    CHECK(shmem_long_sum_reduce(team, block, &block[kMiB - 1], 1) == 0);
    CHECK(block[0] == shmem_n_pes() * (shmem_n_pes() + 1) / 2);
    CHECK(shmem_ctx_create(0, &ctx) == 0);
    shmem_finalize();
    initialised_word = round + 1;
  }
  CHECK(!is_initialized());
  return 0;
}

/// Asks for each size in turn, and says what came of it.
static int allocate(void) {
  shmem_init();
  for (int i = 0; arguments[i] != NULL; ++i) {
    char* const block = shmem_malloc((size_t)number(i));
    printf("%s: %s\n", arguments[i], block != NULL ? "got" : "NULL");
    if (block == NULL) continue;
    shmem_char_p(&block[number(i) - 1], 'x', next_pe());
    shmem_barrier_all();
    CHECK(block[number(i) - 1] == 'x');
    shmem_free(block);
  }
  shmem_finalize();
  return 0;
}

/// PE 0 returns 1 straight after finalize. The others speak later.
static int fail_after_finalize(void) {
  shmem_init();
  const int me = shmem_my_pe();
  shmem_long_p(&word, me + 10, next_pe());
  shmem_finalize();
  if (me != 0) usleep(200 * 1000);
  printf("PE %d has %ld\n", me, word);
  return me == 0 ? 1 : 0;
}

static int flood_then_finalize(void) {
  enum { kRounds = 300 };
  static char sent[64 * kKiB];
  static char received[sizeof sent];
  shmem_init();
  const int pes = shmem_n_pes();
  memset(sent, 'x', sizeof sent);
  for (int round = 0; round < kRounds; ++round) {
    for (int pe = 0; pe < pes; ++pe) shmem_long_atomic_inc(&word, pe);
    if (round % 10 == 0) shmem_putmem_nbi(received, sent, sizeof sent, next_pe());
  }
  shmem_finalize();
  CHECK(word == (long)kRounds * pes && memcmp(received, sent, sizeof sent) == 0);
  return 0;
}

/// The last PE ends the job with the second argument, while the first says where the others are.
static int global_exit(void) {
  static long lock;
  shmem_init();
  if (shmem_my_pe() == last_pe()) shmem_set_lock(&lock);
  shmem_barrier_all();
  if (shmem_my_pe() == last_pe()) {
    usleep(10 * 1000);
    printf("unflushed words\n");
    shmem_global_exit((int)number(1));
  }
  if (argument_is("barrier")) shmem_barrier_all();
  if (argument_is("lock")) shmem_set_lock(&lock);
  if (argument_is("wait")) shmem_long_wait_until(&word, SHMEM_CMP_NE, 0);
  if (argument_is("finalize")) shmem_finalize();
  if (argument_is("exit")) shmem_global_exit((int)number(1));
  while (argument_is("computation")) initialised_word = *(volatile long*)&word;
  printf("went on\n");
  return kScenarioFailed;
}

static int extra_mappings(void) {
  const char* const rank = getenv("PMI_RANK");
  CHECK(rank != NULL);
  for (int i = 0; strcmp(rank, "1") == 0 && i < 40; ++i) {
    const int sharing = i % 2 == 0 ? MAP_PRIVATE : MAP_SHARED;
    CHECK(mmap(NULL, 3L * kMiB, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0) !=
          MAP_FAILED);
    // This one moves the break, which may lie right behind the globals.
    CHECK(sbrk(64L * kKiB) != (void*)-1);
  }
  return hello();
}

static void* return_argument(void* argument) { return argument; }

/// Takes as much from the heap as the argument says, and shows that room for other things is left.
static int share_address_space(void) {
  shmem_init();
  const size_t size = (size_t)number(0);
  long* const block = shmem_calloc(size, 1);
  CHECK(block != NULL);
  pass_round(&block[size / sizeof *block - 1], 1);
  void* const private_block = malloc(64L * kMiB);
  CHECK(private_block != NULL);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, return_argument, private_block) == 0);
  CHECK(pthread_join(thread, NULL) == 0);
  free(private_block);
  shmem_finalize();
  return hello();
}

static int in_container(void) {
  deny_cross_memory_attach();
  shmem_init();
  char* const block = shmem_malloc(80L * kMiB);
  CHECK(block != NULL);
  pass_round((long*)(block + 79L * kMiB), 1);
  FILE* const maps = fopen("/proc/self/maps", "r");
  CHECK(maps != NULL);
  for (char line[512]; fgets(line, sizeof line, maps) != NULL;) CHECK(!strstr(line, "/dev/shm"));
  fclose(maps);
  shmem_finalize();
  return hello();
}

static int fork_child(void) {
  static long never_touched[16 * kKiB];
  shmem_init();
  use_globals_and_heap();
  char* const source = strdup("registered, beside");
  char* const dest = shmem_malloc(10);
  shmem_putmem(dest, source, 10, next_pe());
  word = 1;
  initialised_word = 2;
  int written[2];
  CHECK(pipe(written) == 0);
  shmem_barrier_all();

  const pid_t child = fork();
  if (child == 0) {
    char byte = 0;
    CHECK(read(written[0], &byte, 1) == 1);
    CHECK(word == 1 && initialised_word == 2 && never_touched[8 * kKiB] == 0);
    CHECK(strcmp(source + 12, "beside") == 0);
    word = initialised_word = never_touched[8 * kKiB] = never_touched[4 * kKiB] = -1;
    _exit(0);
  }
  // At once, since a child that made its copy late would see these.
  word = 11;
  never_touched[8 * kKiB] = 13;
  shmem_barrier_all();
  shmem_long_p(&initialised_word, 12, next_pe());
  shmem_barrier_all();
  int status = -1;
  CHECK(write(written[1], "x", 1) == 1);
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  CHECK(word == 11 && initialised_word == 12);
  CHECK(never_touched[8 * kKiB] == 13 && never_touched[4 * kKiB] == 0);
  free(source);
  shmem_finalize();
  return hello();
}

static int run_commands(void) {
  shmem_init();
  CHECK(WEXITSTATUS(system("exit 7")) == 7);
  FILE* const output = popen("echo heard", "r");
  char line[16] = "";
  CHECK(output != NULL && fgets(line, sizeof line, output) != NULL && pclose(output) == 0);
  CHECK(strcmp(line, "heard\n") == 0);
  // A child that runs its exit handlers must not end the parent's part in the job.
  const pid_t child = fork();
  if (child == 0) exit(0);
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  use_globals_and_heap();
  shmem_finalize();
  return hello();
}

enum { kCounters = 64, kCounterSpacing = 1000 };
static volatile long counters[kCounters * kCounterSpacing];
static atomic_long sweeps;
static atomic_bool stop;

static void* count_until_stopped(void* unused) {
  for (long sweep = 1; !stop; ++sweep) {
    for (int i = 0; i < kCounters; ++i) CHECK(++counters[i * kCounterSpacing] == sweep);
    CHECK(++sweeps == sweep);
  }
  return unused;
}

static int thread_before_init(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, count_until_stopped, NULL) == 0);
  for (int round = 0; round < 3; ++round) {
    for (const long seen = sweeps; sweeps == seen;) usleep(100);
    shmem_init();
    use_globals_and_heap();
    shmem_finalize();
  }
  stop = true;
  CHECK(pthread_join(thread, NULL) == 0);
  for (int i = 0; i < kCounters; ++i) CHECK(counters[i * kCounterSpacing] == sweeps);
  return 0;
}

/// Prints the KiB of resident memory that no other process maps.
static int idle(void) {
  shmem_init();
  shmem_barrier_all();
  FILE* const summary = fopen("/proc/self/smaps_rollup", "r");
  CHECK(summary != NULL);
  long total = 0;
  for (char line[256]; fgets(line, sizeof line, summary) != NULL;) {
    if (strncmp(line, "Private_", 8) == 0) total += strtol(strchr(line, ':') + 1, NULL, 10);
  }
  fclose(summary);
  printf("%ld\n", total);
  shmem_finalize();
  return 0;
}

/// Prints the address, for the test to find in the message.
static long* shown(long* address) {
  printf("%p", (void*)address);
  fflush(stdout);
  return address;
}

/// The last PE makes the mistake that the argument names, while the others wait for it.
static int mistake(void) {
  long local = 0;
  if (argument_is("put-before-init")) shmem_long_p(&word, 1, 0);
  if (argument_is("malloc-before-init")) shmem_malloc(8);
  if (argument_is("barrier-before-init")) shmem_barrier_all();
  shmem_init();
  const bool is_last = shmem_my_pe() == last_pe();
  if (is_last) {
    if (argument_is("p-to-pe-7")) shmem_long_p(&word, 1, 7);
    if (argument_is("get-from-pe-minus-1")) shmem_getmem(&local, &word, sizeof word, -1);
    if (argument_is("add-one-pe-too-far")) shmem_long_atomic_add(&word, 1, shmem_n_pes());
    if (argument_is("put-to-stack")) shmem_long_put(shown(&local), &word, 1, 0);
    if (argument_is("get-from-malloc")) shmem_long_get(&local, shown(malloc(sizeof word)), 1, 0);
    if (argument_is("inc-on-stack")) shmem_long_atomic_inc(shown(&local), 0);
    if (argument_is("lock-on-stack")) shmem_set_lock(shown(&local));
    if (argument_is("signal-on-stack")) {
      shmem_long_put_signal(&word, &initialised_word, 1, (uint64_t*)shown(&local), 1,
                            SHMEM_SIGNAL_SET, 0);
    }
  }
  if (argument_is("pe-outside-team")) {
    shmem_team_t alone = SHMEM_TEAM_INVALID;
    shmem_ctx_t ctx = SHMEM_CTX_INVALID;
    const shmem_team_config_t config = {1};
    shmem_team_split_strided(SHMEM_TEAM_WORLD, last_pe(), 1, 1, &config, SHMEM_TEAM_NUM_CONTEXTS,
                             &alone);
    if (shmem_team_create_ctx(alone, 0, &ctx) == 0) shmem_ctx_long_p(ctx, &word, 1, 1);
  }
  shmem_finalize();
  if (is_last && argument_is("put-after-finalize")) shmem_long_p(&word, 1, 0);
  if (is_last && argument_is("barrier-after-finalize")) shmem_barrier_all();
  return 0;
}

int main(int argc, char** argv) {
#define SCENARIO(name) \
  { #name, name }
  static const struct {
    const char* name;
    int (*run)(void);
  } scenarios[] = {SCENARIO(hello),
                   SCENARIO(only_start_pes),
                   SCENARIO(init_again),
                   SCENARIO(allocate),
                   SCENARIO(fail_after_finalize),
                   SCENARIO(flood_then_finalize),
                   SCENARIO(global_exit),
                   SCENARIO(extra_mappings),
                   SCENARIO(share_address_space),
                   SCENARIO(in_container),
                   SCENARIO(fork_child),
                   SCENARIO(run_commands),
                   SCENARIO(thread_before_init),
                   SCENARIO(idle),
                   SCENARIO(mistake)};
  arguments = argv + 2;
  for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; ++i) {
    if (strcmp(argv[1], scenarios[i].name) == 0) return scenarios[i].run();
  }
  fprintf(stderr, "usage: %s SCENARIO [ARGUMENT...]\n", argv[0]);
  return kScenarioFailed;
}
