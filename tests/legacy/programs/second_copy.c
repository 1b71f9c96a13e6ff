// A program that holds Farside's archive, in a process that gets libfarside.so as well: from the
// start, or when the program loads the object that its argument names.
#include <dlfcn.h>
#include <shmem.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kMiddle = 20000 };
static long zeros[2 * kMiddle];
static long word;

// This runs before the constructor of either copy.
static void write_early(void) { zeros[kMiddle] = 7; }
__attribute__((used, section(".preinit_array"))) static void (*early)(void) = write_early;

int main(int argc, char** argv) {
  start_pes(0);
  if (argc > 1 && !dlopen(argv[1], RTLD_NOW)) return 2;
  shmem_barrier_all();
  shmem_long_p(&word, _my_pe() + 10, 1 - _my_pe());
  shmem_barrier_all();

  const pid_t child = fork();
  if (child == 0) _exit((int)(word++ + zeros[kMiddle]));
  int ending = -1;
  waitpid(child, &ending, 0);
  printf("%d has %ld and %ld, its child %d\n", _my_pe(), zeros[kMiddle], word, WEXITSTATUS(ending));
  return 0;
}
