// Makes the mistake with a team's memory that its argument names. PEs 0 and 2 are the team.
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static const char* wanted;

static int is(const char* name) { return strcmp(wanted, name) == 0; }

static rlim_t address_space_in_use(void) {
  rlim_t pages = 0;
  FILE* file = fopen("/proc/self/statm", "r");
  char line[128];
  if (file && fgets(line, sizeof line, file)) pages = strtoul(line, NULL, 10);
  if (file) fclose(file);
  return pages * getpagesize();
}

/// Only one member has the limit.
static void run_out(shmem_team_t team, int resource, int pe, rlim_t limit) {
  struct rlimit old;
  getrlimit(resource, &old);
  if (shmem_my_pe() == pe) setrlimit(resource, &(struct rlimit){limit, old.rlim_max});
  const void* block = shmemx_team_malloc(team, 32 << 20);
  setrlimit(resource, &old);
  puts(block ? "block" : "null");
}

static void misuse(shmem_team_t team, int is_first) {
  long* block = shmemx_team_malloc(team, 100);
  long* other = shmemx_team_malloc(team, 100);
  long own[4] = {0};
  shmemx_register(team, own, 3 * sizeof *own);
  if (is("outsider")) shmem_long_p(block, 1, 1);
  if (is("outsider-of-buffer")) shmem_long_g(own, 1);
  if (is("world-collective")) shmem_long_sum_reduce(SHMEM_TEAM_WORLD, other, block, 1);
  if (is("overrun")) shmem_putmem(block + 12, own, 5, 2);
  if (is("overrun-of-buffer")) shmem_long_p(own + 3, 1, 2);
  if (is("sizes")) shmemx_team_malloc(team, is_first ? 8 : 16);
  if (is("blocks")) shmemx_team_free(team, is_first ? block : other);
  if (is("world-free")) shmem_free(block);
  if (is("other-team")) shmemx_team_free(SHMEM_TEAM_WORLD, block);
  if (is("inside")) shmemx_team_free(team, block + 1);
  if (is("never-registered")) shmemx_unregister(team, &wanted);
  shmemx_team_free(team, other);
  if (is("twice")) shmemx_team_free(team, other);
  if (is("freed")) shmem_long_p(other, 1, 0);
  if (is("misaligned")) {
    long more[2];
    shmemx_register(team, (char*)more + !is_first, sizeof(long));
    if (is_first) shmem_long_atomic_inc(more, 2);
    shmem_team_sync(team);
  }
  if (is("unmapped")) {
    char* pages = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (is_first) munmap(pages, 1 << 16);
    printf("%d\n", shmemx_register(team, pages, 1 << 16) != 0);
  }
  if (is("address-space")) run_out(team, RLIMIT_AS, 2, address_space_in_use() + (16 << 20));
  if (is("too-many") && is_first) {
    shmem_team_t alone;
    int count = 1;
    shmemx_team_split_color(team, 0, 0, &alone);
    while (shmemx_team_malloc(alone, 8)) count++;
    printf("%d\n", count);
  } else if (is("too-many")) {
    shmemx_team_split_color(team, SHMEMX_COLOR_UNDEFINED, 0, &(shmem_team_t){0});
  }
  if (is("file-size")) run_out(team, RLIMIT_FSIZE, 0, 1 << 20);
  shmemx_unregister(team, own);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  wanted = argv[1];
  shmem_init();
  shmem_team_t team;
  shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 2, 2, NULL, 0, &team);
  if (team != SHMEM_TEAM_INVALID) misuse(team, shmem_my_pe() == 0);
  shmem_finalize();
  return 0;
}
