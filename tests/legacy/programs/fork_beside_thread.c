// A forked child resets libc's count of threads. A parent that shared that variable would exit, in
// silence, when its second thread ends.
#include <pthread.h>
#include <shmem.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t forked;
static long word;

static void* outlive_fork(void* unused) {
  pthread_barrier_wait(&forked);
  return unused;
}

int main(void) {
  start_pes(0);
  pthread_barrier_init(&forked, NULL, 2);
  pthread_t thread;
  if (pthread_create(&thread, NULL, outlive_fork, NULL) != 0) return 2;

  const pid_t child = fork();
  if (child == 0) _exit((int)++word);
  int ending = -1;
  if (waitpid(child, &ending, 0) != child || !WIFEXITED(ending)) return 3;
  pthread_barrier_wait(&forked);
  pthread_join(thread, NULL);

  shmem_barrier_all();
  shmem_long_add(&word, _my_pe() + 10, 1 - _my_pe());
  shmem_barrier_all();
  printf("%d has %ld\n", _my_pe(), word);
  return 0;
}
