// gated TOKEN
// Stops twice, until a file appears in the working folder: the last PE in the midst of start-up,
// until "meet", and then every PE with the token in its memory, until "leave".
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static long global;

static long number_in(const char* variable) { return strtol(getenv(variable), NULL, 10); }

static void await_file(const char* name) {
  while (access(name, F_OK) != 0) usleep(1000);
}

// These two take the place of libc's, for the socket where a node's PEs meet.
int bind(int socket, const struct sockaddr* address, socklen_t length) {
  if (number_in("PMI_RANK") == number_in("PMI_SIZE") - 1) await_file("meet");
  return (int)syscall(SYS_bind, socket, address, length);
}

int listen(int socket, int backlog) {
  const int result = (int)syscall(SYS_listen, socket, backlog);
  printf("listening %d\n", getpid());
  return result;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const long token = strtol(argv[1], NULL, 10);
  shmem_init();
  long* heap = shmem_calloc(1, sizeof *heap);
  for (int pe = 0; pe < shmem_n_pes(); ++pe) {
    shmem_long_atomic_add(&global, token, pe);
    shmem_long_atomic_add(heap, token, pe);
  }
  shmem_barrier_all();
  printf("running %d\n", getpid());
  await_file("leave");
  printf("holds %ld and %ld\n", global, *heap);
  shmem_finalize();
  return 0;
}
