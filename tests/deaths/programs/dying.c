// A job that never ends well. The argument says how PE 1 dies, while the others wait for it in
// different places. With "waits" it does not, and the test kills something.
#include <pthread.h>
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kLines = 3000 };  // More than a pipe holds.

static long lock;
static int have_spoken;
static int* volatile nowhere = (int*)8;

static void* crash(void* unused) {
  *nowhere = 1;
  return unused;
}

static void die(const char* how) {
  pthread_t thread;
  if (strcmp(how, "crashes") == 0) crash(NULL);
  if (strcmp(how, "crashes_on_a_thread") == 0) pthread_create(&thread, NULL, crash, NULL);
  if (strcmp(how, "aborts") == 0) abort();
  if (strcmp(how, "fails") == 0) exit(3);
  if (strcmp(how, "vanishes") == 0) _exit(0);
  for (;;) pause();
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  shmem_init();
  const int me = shmem_my_pe();
  long* heap = shmem_malloc(4 << 20);
  if (me == 1) shmem_set_lock(&lock);
  for (int line = 0; me != 1 && line < kLines; ++line) printf("PE %d has written %d\n", me, line);
  shmem_barrier_all();
  for (int line = 0; me == 1 && line < kLines; ++line) printf("PE %d has written %d\n", me, line);
  printf("process of PE %d: %d\n", me, getpid());
  shmem_int_atomic_inc(&have_spoken, 1);

  if (me == 0) shmem_barrier_all();
  if (me == 1) {
    shmem_int_wait_until(&have_spoken, SHMEM_CMP_EQ, shmem_n_pes());
    die(argv[1]);
  }
  if (me == 2) shmem_set_lock(&lock);
  for (;;) shmem_long_atomic_fetch_inc(heap, 1);
}
