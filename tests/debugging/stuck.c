/* Jobs that wait, for a while or for ever. The tests find a line by the comment at its end. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <shmem.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Well over the time that oshrun takes to find a deadlock. */
enum { LONG_PAUSE_MS = 2500 };

static int flag;
static long lock;
static int me;

static void sleep_ms(int time) { usleep(1000 * time); }

static void await_go(void) {
  while (access("go", F_OK) != 0) sleep_ms(10);
}

static void* await_flag(void* unused) {
  shmem_int_wait_until(&flag, SHMEM_CMP_EQ, 1); /* flag */
  return unused;
}

static void raise_flags(void) {
  for (int pe = 0; pe < shmem_n_pes(); ++pe) shmem_int_atomic_set(&flag, 1, pe);
}

static void* raise_flags_later(void* unused) {
  sleep_ms(LONG_PAUSE_MS);
  raise_flags();
  return unused;
}

static void raise_own_flag(int signal) {
  (void)signal;
  __atomic_store_n(&flag, 1, __ATOMIC_SEQ_CST);
}

static void straggler(void) {
  if (me == 3) await_go();
  shmem_barrier_all(); /* barrier */
}

/* A wait that has ended must not be reported. */
static void after_a_wait(void) {
  if (me == 0) sleep_ms(100);
  shmem_barrier_all();
  if (me == 0) await_flag(NULL);
  await_go();
  raise_flags();
}

static void threads(void) {
  pthread_t waiters[2];
  for (int i = 0; i < 2; ++i) pthread_create(&waiters[i], NULL, await_flag, NULL);
  await_go();
  raise_flags();
  for (int i = 0; i < 2; ++i) pthread_join(waiters[i], NULL);
}

static void deadlock(void) {
  printf("PE %d is here\n", me);
  if (me == 0) shmem_set_lock(&lock);
  shmem_barrier_all();
  if (me == 1) shmem_set_lock(&lock); /* lock */
  await_flag(NULL);
}

static void deadlocked_threads(void) {
  pthread_t waiter;
  pthread_create(&waiter, NULL, await_flag, NULL);
  await_flag(NULL);
}

static void* join_waiter(void* unused) {
  pthread_t waiter;
  pthread_create(&waiter, NULL, await_flag, NULL);
  pthread_join(waiter, NULL);
  return unused;
}

static void deadlocked_joiners(void) {
  pthread_t joiner;
  pthread_create(&joiner, NULL, join_waiter, NULL);
  pthread_join(joiner, NULL);
}

/* Every thread but the helper waits or joins. */
static void joined_helper(void) {
  pthread_t joiner, helper;
  pthread_create(&joiner, NULL, join_waiter, NULL);
  if (me == 0) {
    pthread_create(&helper, NULL, raise_flags_later, NULL);
    pthread_join(helper, NULL);
  }
  pthread_join(joiner, NULL);
}

static void timed_join(void) {
  pthread_t waiter;
  const struct timespec limit = {time(NULL) + 1 + (LONG_PAUSE_MS + 999) / 1000, 0};
  pthread_create(&waiter, NULL, await_flag, NULL);
  if (pthread_timedjoin_np(waiter, NULL, &limit) == 0) return;
  raise_flags();
  pthread_join(waiter, NULL);
}

/* On a slow network, both PEs wait while the put is on its way. */
static void one_put(void) {
  if (me == 0) shmem_int_p(&flag, 1, 1);
  await_flag(NULL);
  if (me == 1) shmem_int_atomic_set(&flag, 1, 0);
}

/* The put arrives, but has the wrong value. */
static void wrong_put(void) {
  if (me == 0) shmem_int_p(&flag, 2, 1);
  await_flag(NULL);
}

static void sleeper(void) {
  if (me == 0) raise_flags_later(NULL);
  await_flag(NULL);
}

static void helper_thread(void) {
  pthread_t helper;
  if (me == 0) pthread_create(&helper, NULL, raise_flags_later, NULL);
  await_flag(NULL);
  if (me == 0) pthread_join(helper, NULL);
}

static void forked_child(void) {
  signal(SIGUSR1, raise_own_flag);
  if (me == 0 && fork() == 0) {
    sleep_ms(LONG_PAUSE_MS);
    kill(getppid(), SIGUSR1);
    _exit(0);
  }
  await_flag(NULL);
  raise_flags();
  wait(NULL);
}

/* Whoever reads the process id stops PE 0, and later sends it SIGUSR1. */
static void signalled(void) {
  signal(SIGUSR1, raise_own_flag);
  if (me == 0) printf("%d\n", (int)getpid());
  await_flag(NULL);
  raise_flags();
}

/* At most moments, all PEs but one are in a long wait. */
static void relay(void) {
  for (int turn = 0; turn < LONG_PAUSE_MS / 50; ++turn) {
    if (turn % shmem_n_pes() == me) sleep_ms(50);
    shmem_barrier_all();
  }
}

static void mistake(void) {
  static char buffer[100];
  setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
  printf("PE %d has not flushed\n", me);
  shmem_barrier_all();
  shmem_p(&flag, 1, 99); /* mistake */
  puts("not reached");
}

static void mistake_in_child(void) {
  if (me == 0 && fork() == 0) shmem_int_p(&flag, 1, 0);
  wait(NULL);
  mistake();
}

static void early_exit(void) {
  if (me == 0) await_go();
  exit(0);
}

static void nothing(void) {}

int main(int argc, char** argv) {
#define SCENARIO(name) \
  { #name, name }
  static const struct {
    const char* name;
    void (*run)(void);
  } scenarios[] = {SCENARIO(straggler),
                   SCENARIO(after_a_wait),
                   SCENARIO(threads),
                   SCENARIO(deadlock),
                   SCENARIO(deadlocked_threads),
                   SCENARIO(deadlocked_joiners),
                   SCENARIO(joined_helper),
                   SCENARIO(timed_join),
                   SCENARIO(one_put),
                   SCENARIO(wrong_put),
                   SCENARIO(sleeper),
                   SCENARIO(helper_thread),
                   SCENARIO(forked_child),
                   SCENARIO(signalled),
                   SCENARIO(relay),
                   SCENARIO(mistake),
                   SCENARIO(mistake_in_child),
                   SCENARIO(early_exit),
                   SCENARIO(nothing)};
  int provided;
  for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; ++i) {
    if (strcmp(argv[1], scenarios[i].name) != 0) continue;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    me = shmem_my_pe();
    scenarios[i].run();
    shmem_finalize();
    return 0;
  }
  return 2;
}
