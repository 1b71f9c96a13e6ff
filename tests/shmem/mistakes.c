// Makes the mistake that its argument names. The last PE is the odd one out.
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { kLongs = 64, kLimit = 1 << 17 };

static const char* wanted;
static int odd;

static long word;
static long source[kLongs];
static long dest[kLongs * 16];
static long p_sync[SHMEM_SYNC_SIZE];
static const long constant = 7;

static int is(const char* name) { return strcmp(wanted, name) == 0; }

static void differ_in_allocations(void) {
  if (is("sizes")) shmem_malloc(odd ? 128 : 64);
  if (is("sizes-that-grow-one-heap")) {
    shmem_malloc(8);
    shmem_malloc(odd ? 64 << 20 : 64);
  }
  if (is("size-zero")) shmem_malloc(odd ? 0 : 64);
  if (is("alignments")) shmem_align(odd ? 256 : 128, 64);
  if (is("new-sizes")) shmem_realloc(shmem_malloc(8), odd ? 32 : 16);
  if (is("freed-blocks")) {
    void* blocks[] = {shmem_malloc(64), shmem_malloc(64)};
    shmem_free(blocks[odd]);
  }
  if (is("sizes-then-use")) {
    shmem_malloc(odd ? 5 << 20 : 64);
    long* next = shmem_calloc(1, sizeof *next);
    shmem_long_atomic_inc(next, 0);
    shmem_barrier_all();
    if (shmem_my_pe() == 0) printf("%ld\n", *next);
  }
}

static void differ_in_calls(void) {
  if (is("skipped-barrier") && !odd) shmem_barrier_all();
  if (is("early-return")) {
    if (odd) exit(0);
    shmem_barrier_all();
  }
  if (is("malloc-for-barrier")) odd ? (void)shmem_malloc(8) : shmem_barrier_all();
  if (is("split-for-barrier")) {
    shmem_team_t team;
    odd ? (void)shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 2, NULL, 0, &team)
        : shmem_barrier_all();
  }
  if (is("sum-for-team-sync")) {
    shmem_team_t team;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, shmem_n_pes() - 2, 1, 2, NULL, 0, &team);
    if (team != SHMEM_TEAM_INVALID) {
      odd ? shmem_long_sum_reduce(team, dest, source, 1) : shmem_team_sync(team);
    }
  }
  if (is("extra-broadcast")) {
    for (int i = 0; i < 100 + odd; ++i) {
      shmem_long_broadcast(SHMEM_TEAM_WORLD, dest, source, 1, shmem_n_pes() - 1);
    }
  }
  if (is("matching-barriers")) {
    shmem_init();
    for (int round = 0; round < 4; ++round) {
      const int turn = (round + shmem_my_pe()) % 4;
      if (turn == 0) shmem_barrier_all();
      if (turn == 1) shmem_sync_all();
      if (turn == 2) shmem_team_sync(SHMEM_TEAM_WORLD);
      if (turn == 3) shmem_finalize();
    }
  }
}

static void differ_in_collectives(void) {
  shmem_team_t world = SHMEM_TEAM_WORLD;
  if (is("roots")) shmem_long_broadcast(world, dest, source, 1, odd ? shmem_my_pe() : 0);
  if (is("counts")) shmem_long_sum_reduce(world, dest, source, odd ? kLongs : 2);
  if (is("operations"))
    (odd ? shmem_long_max_reduce : shmem_long_sum_reduce)(world, dest, source, 1);
  if (is("types")) {
    odd ? shmem_double_fcollect(world, (double*)dest, (double*)source, 1)
        : shmem_long_fcollect(world, dest, source, 1);
  }
  if (is("active-set-roots")) shmem_broadcast64(dest, source, 1, odd, 0, 0, shmem_n_pes(), p_sync);
  if (is("allowed-differences")) {
    shmem_long_collect(world, dest, source, (size_t)shmem_my_pe());
    shmem_long_sum_reduce(world, dest, dest, kLongs);
    shmem_long_broadcast(world, dest, dest, kLongs, 0);
  }
}

static void misuse_requests(void) {
  shmem_team_t world = SHMEM_TEAM_WORLD;
  shmemx_req_h request = SHMEMX_REQ_INVALID;
  if (is("started-for-blocking")) {
    odd ? shmemx_long_sum_reduce_nb(world, dest, source, 1, &request)
        : shmem_long_sum_reduce(world, dest, source, 1);
  }
  if (is("started-counts")) shmemx_long_sum_reduce_nb(world, dest, source, odd ? 3 : 2, &request);
  if (is("request-null")) shmemx_team_sync_nb(world, NULL);
  if (is("request-unset")) request = (shmemx_req_h)&word;
  if (is("request-copied")) {
    shmemx_team_sync_nb(world, &request);
    shmemx_req_h copy = request;
    shmemx_req_wait(&copy);
  }
  if (is("request-source-changed")) {
    shmemx_long_sum_reduce_nb(world, dest, source, 2, &request);
    source[1] += odd;
  }
  if (is("request-of-one-pe") && odd) shmemx_team_sync_nb(world, &request);
  if (is("request-left")) shmemx_long_sum_reduce_nb(world, dest, source, kLongs, &request);
  if (is("request-of-one-pe") || is("request-left")) exit(0);
  if (is("request-stuck")) {
    odd ? shmem_long_wait_until(&word, SHMEM_CMP_NE, 0)
        : (void)shmemx_team_sync_nb(world, &request);
  }
  shmemx_req_wait(&request);
}

static void misuse_heap(void) {
  long* block = shmem_malloc(3 * sizeof *block);
  long* freed = shmem_malloc(sizeof *freed);
  shmem_free(freed);
  if (!odd) return;
  if (is("free-twice")) shmem_free(freed);
  if (is("free-inside")) shmem_free(block + 1);
  if (is("free-global")) shmem_free(&word);
  if (is("put-past-end")) shmem_long_put(block + 1, source, 3, 0);
  if (is("p-past-end")) shmem_long_p(block + 3, 1, 0);
  if (is("iget-past-end")) shmem_long_iget(dest, block, 1, 3, 2, 0);
  if (is("sum-past-end")) shmem_long_sum_reduce(SHMEM_TEAM_WORLD, block, source, 4);
  if (is("get-freed")) shmem_long_g(freed, 0);
  if (is("add-freed")) shmem_long_atomic_add(freed, 1, 0);
}

static void misuse_arguments(void) {
  shmem_team_t world = SHMEM_TEAM_WORLD;
  long* fresh_p_sync = shmem_malloc(sizeof p_sync);
  if (!odd) return;
  if (is("misaligned")) shmem_long_atomic_inc((long*)((char*)source + 4), 0);
  if (is("put-to-const")) shmem_long_p((long*)&constant, 1, 0);
  if (is("put-to-library")) shmem_putmem(stdin, source, 1, 0);
  if (is("invalid-team")) shmem_team_sync(SHMEM_TEAM_INVALID);
  if (is("invalid-context")) shmem_ctx_long_p(SHMEM_CTX_INVALID, &word, 1, 0);
  if (is("dirty-p-sync")) {
    p_sync[1] = -1;
    shmem_barrier(shmem_my_pe(), 0, 1, p_sync);
  }
  if (is("fresh-p-sync")) shmem_barrier(shmem_my_pe(), 0, 1, fresh_p_sync);
  if (is("overlapping-sum")) shmem_long_sum_reduce(world, dest + 1, dest, 2);
  if (is("alltoall-in-place")) shmem_long_alltoall(world, dest, dest, 1);
  if (is("overlapping-put")) shmem_long_put(dest, dest + 1, 2, shmem_my_pe());
  if (is("clear-unheld")) shmem_clear_lock(&word);
}

static void reuse_source(void) {
  if (!odd) return;
  shmem_ctx_t ctx;
  shmem_ctx_create(0, &ctx);
  if (is("freed-source")) {
    long* mapped = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    shmem_ctx_long_put_nbi(ctx, &word, mapped, 1, 0);
    munmap(mapped, 1);
  }
  if (is("changed-after-signal")) {
    shmem_ctx_long_put_signal_nbi(ctx, dest, source, 2, (uint64_t*)&word, 1, SHMEM_SIGNAL_SET, 0);
  } else {
    shmem_ctx_long_put_nbi(ctx, dest, source, 2, 0);
  }
  if (is("changed-after-other-quiet")) shmem_quiet();
  if (is("changed-after-fence")) shmem_ctx_fence(ctx);
  if (is("changed-after-quiet")) shmem_ctx_quiet(ctx);
  if (is("changed-after-pe-quiet")) shmem_ctx_pe_quiet(ctx, (int[]){0}, 1);
  if (strncmp(wanted, "changed-", 8) == 0) ++source[1];
  shmem_ctx_destroy(ctx);
}

static void pass_limits(void) {
  int made = 0;
  shmem_ctx_t ctx;
  shmem_team_t team;
  if (is("many-contexts")) {
    while (made <= kLimit && shmem_ctx_create(0, &ctx) == 0) ++made;
    printf("%d %d\n", made, ctx == SHMEM_CTX_INVALID);
  }
  if (is("many-teams")) {
    while (made <= kLimit &&
           shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 1, NULL, 0, &team) == 0)
      ++made;
    printf("%d %d\n", made, team == SHMEM_TEAM_INVALID);
  }
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  wanted = argv[1];
  shmem_init();
  odd = shmem_my_pe() == shmem_n_pes() - 1;
  differ_in_allocations();
  differ_in_calls();
  differ_in_collectives();
  misuse_requests();
  if (is("skipped-barrier") || is("size-zero") || is("extra-broadcast")) {
    shmem_finalize();
    return 0;
  }
  misuse_heap();
  misuse_arguments();
  reuse_source();
  pass_limits();
  shmem_finalize();
  return 0;
}
