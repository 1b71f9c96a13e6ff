// The ways in which a program may end, for exit_test.cpp. The first argument picks one.
#include <pthread.h>
#include <shmem.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

namespace {

void check(bool holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "endings.cpp:%d: not true: %s\n", line, text);
  _Exit(99);
}

char** arguments;  // Those after the ending's name.
long word;
long* block;

bool argument_is(int index, const char* text) { return strcmp(arguments[index], text) == 0; }
int number(int index) { return static_cast<int>(strtol(arguments[index], nullptr, 10)); }
void dawdle() { usleep(50 * 1000); }
void wait_for_ever() { shmem_long_wait(&word, 0); }

pthread_t start_thread(void (*work)()) {
  const auto run = [](void* function) -> void* {
    reinterpret_cast<void (*)()>(function)();
    return nullptr;
  };
  pthread_t thread;
  CHECK(pthread_create(&thread, nullptr, run, reinterpret_cast<void*>(work)) == 0);
  return thread;
}

/// Collective. Prints the number of PEs that came, which takes the heap, atomics and barriers.
void count_pes(const char* place) {
  auto* count = static_cast<long*>(shmem_calloc(1, sizeof(long)));
  shmem_long_atomic_inc(count, 0);
  shmem_barrier_all();
  printf("%s %ld\n", place, shmem_long_g(count, 0));
  shmem_free(count);
}

/// Leaves in the way that the first argument names, with the second as the status.
int leave() {
  if (argument_is(0, "exit")) exit(number(1));
  if (argument_is(0, "global_exit")) shmem_global_exit(number(1));
  if (argument_is(0, "thread")) pthread_join(start_thread([] { exit(number(1)); }), nullptr);
  return number(1);
}

int leave_early() {
  static int process;
  argument_is(2, "start_pes") ? start_pes(0) : shmem_init();
  block = static_cast<long*>(shmalloc(sizeof *block));
  process = getpid();
  word = 7;
  *block = 8;
  shmem_barrier_all();
  if (_my_pe() == 0) return leave();
  dawdle();
  // Shared memory would outlive its owner, so the values alone prove nothing.
  CHECK(kill(shmem_int_g(&process, 0), 0) == 0);
  printf("read %ld and %ld\n", shmem_long_g(&word, 0), shmem_long_g(block, 0));
  return 0;
}

void say_whether_finalized() {
  int initialized = 1;
  shmem_query_initialized(&initialized);
  if (!initialized) puts("finalized");
}

int start_repeatedly() {
  start_pes(0);
  block = static_cast<long*>(shmalloc(sizeof *block));
  *block = 8;
  for (int call = 0; call < _my_pe(); ++call) start_pes(call + 1);
  shmem_barrier_all();
  CHECK(_num_pes() == 3 && shmem_long_g(block, 2) == 8);
  shmem_finalize();
  say_whether_finalized();
  return 0;
}

int nest_init() {
  start_pes(0);
  shmem_init();
  shmem_finalize();
  count_pes("main");
  return 0;
}

int fail() {
  start_pes(0);
  if (_my_pe() == 1) {
    printf("last words");
    return leave();
  }
  if (argument_is(2, "wait")) wait_for_ever();
  while (argument_is(2, "computation")) sleep(1);
  return 0;
}

shmem_team_t team;
shmem_ctx_t context;

void take_resources() {
  block = static_cast<long*>(shmalloc(sizeof *block));
  CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, _num_pes(), nullptr, 0, &team) == 0);
  CHECK(shmem_ctx_create(0, &context) == 0);
}

void clean_up() {
  shmem_ctx_destroy(context);
  shmem_team_destroy(team);
  shfree(block);
  shmem_finalize();
  puts("cleaned up");
}

int fail_with_handler() {
  start_pes(0);
  take_resources();
  atexit(argument_is(0, "clean_up") ? clean_up : shmem_barrier_all);
  if (_my_pe() != 1) wait_for_ever();
  return 3;
}

/// Makes the call that the third argument names.
void meet_others() {
  static long sync[SHMEM_BARRIER_SYNC_SIZE];
  static long sum;
  if (argument_is(2, "barrier_all")) shmem_barrier_all();
  if (argument_is(2, "sync_all")) shmem_sync_all();
  if (argument_is(2, "barrier")) shmem_barrier(0, 0, _num_pes(), sync);
  if (argument_is(2, "team_sync")) shmem_team_sync(team);
  if (argument_is(2, "reduce")) shmem_long_sum_reduce(team, &sum, &word, 1);
  if (argument_is(2, "malloc")) block = static_cast<long*>(shmalloc(8));
  if (argument_is(2, "realloc")) block = static_cast<long*>(shrealloc(block, 8));
  if (argument_is(2, "split")) {
    shmem_team_t first = SHMEM_TEAM_INVALID;
    shmem_team_split_strided(team, 0, 1, 1, nullptr, 0, &first);
  }
}

/// PE 1 leaves while the others are in a collective, and its handler calls the same one.
int meet_while_leaving() {
  start_pes(0);
  take_resources();
  meet_others();
  if (_my_pe() != 1) {
    meet_others();
    puts("went on");
    return 0;
  }
  atexit([] {
    dawdle();
    puts("next handler");
  });
  atexit([] {
    meet_others();
    puts("returned");
  });
  dawdle();
  return leave();
}

int wait_while_leaving() {
  start_pes(0);
  if (_my_pe() != 1) wait_for_ever();
  atexit([] { puts("next handler"); });
  atexit(wait_for_ever);
  return leave();
}

int finalize_in_handler() {
  shmem_init();
  atexit(say_whether_finalized);
  atexit(shmem_finalize);
  if (_my_pe() == 1) return leave();
  if (number(1) != 0) wait_for_ever();
  return 0;
}

int finalize_in_thread() {
  shmem_init();
  pthread_join(start_thread(shmem_finalize), nullptr);
  say_whether_finalized();
  return 0;
}

int clean_up_at_exit() {
  atexit(clean_up);
  start_pes(0);
  take_resources();
  if (argument_is(0, "finalize")) shmem_finalize();
  return 0;
}

bool communicates_at_exit = false;

struct Communicator {
  const char* place;
  ~Communicator() {
    if (communicates_at_exit) count_pes(place);
  }
};
const Communicator global{"global"};
const bool started_before_main = getenv("START_BEFORE_MAIN") && (start_pes(0), true);

[[gnu::destructor]] void communicate_in_destructor() {
  if (communicates_at_exit) count_pes("destructor");
}

int communicate_at_exit() {
  communicates_at_exit = true;
  atexit([] { count_pes("early handler"); });
  if (!started_before_main) start_pes(0);
  atexit([] { count_pes("late handler"); });
  static const Communicator local{"static"};
  return 0;
}

int status_of(pid_t child) {
  int ending = -1;
  CHECK(waitpid(child, &ending, 0) == child && WIFEXITED(ending));
  return WEXITSTATUS(ending);
}

int exit_in_child() {
  start_pes(0);
  take_resources();
  atexit(clean_up);
  if (_my_pe() == 1) {
    const pid_t child = fork();
    if (child == 0) exit(number(0));
    CHECK(status_of(child) == number(0));
  }
  count_pes("main");
  return 0;
}

/// The handler is slow, so that the other PEs are the first to go.
int global_exit_late() {
  start_pes(0);
  if (_my_pe() != 1) return 0;
  atexit([] {
    puts("handler ran");
    dawdle();
  });
  dawdle();
  shmem_global_exit(number(0));
}

/// A stream on standard output that only the end of the process flushes.
FILE* buffered_output() {
  FILE* const stream = fdopen(dup(STDOUT_FILENO), "w");
  CHECK(stream != nullptr);
  return stream;
}

/// The handler takes longer than oshrun gives a job that has been aborted.
int global_exit_slowly() {
  start_pes(0);
  fputs("buffered\n", buffered_output());
  shmem_barrier_all();
  if (_my_pe() != 1) wait_for_ever();
  atexit([] {
    usleep(400 * 1000);
    fputs("handler ran\n", buffered_output());
  });
  shmem_global_exit(number(0));
}

/// Each PE has a thread that waits in the library, and joins it at exit. Only PE 0's main thread
/// waits there too.
int global_exit_beside_threads() {
  static pthread_t waiter;
  start_pes(0);
  fputs("buffered\n", buffered_output());
  waiter = start_thread(wait_for_ever);
  atexit([] {
    CHECK(!pthread_equal(waiter, pthread_self()));
    pthread_join(waiter, nullptr);
  });
  shmem_barrier_all();
  if (_my_pe() == 1) shmem_global_exit(number(0));
  if (_my_pe() == 0) wait_for_ever();
  return pause();
}

}  // namespace

int main(int argc, char** argv) {
#define ENDING(name) \
  if (argc > 1 && strcmp(argv[1], #name) == 0) return name()
  arguments = argv + 2;
  ENDING(leave_early);
  ENDING(start_repeatedly);
  ENDING(nest_init);
  ENDING(fail);
  ENDING(fail_with_handler);
  ENDING(meet_while_leaving);
  ENDING(wait_while_leaving);
  ENDING(finalize_in_handler);
  ENDING(finalize_in_thread);
  ENDING(clean_up_at_exit);
  ENDING(communicate_at_exit);
  ENDING(exit_in_child);
  ENDING(global_exit_late);
  ENDING(global_exit_slowly);
  ENDING(global_exit_beside_threads);
  fprintf(stderr, "usage: %s ENDING [ARGUMENT...]\n", argv[0]);
  return 99;
}
