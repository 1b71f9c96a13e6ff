// The shortest job there is, to time from launch to exit.

#include <shmem.h>

int main(void) {
  shmem_init();
  shmem_finalize();
  return 0;
}
