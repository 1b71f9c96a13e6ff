// The even PEs pass grain round a ring of their own, and so do the odd ones. Meanwhile the whole
// job counts the grain, to check that none is lost. The counting holds up neither ring.
//
//   oshcc -O2 overlap.c -o overlap && oshrun -n 4 ./overlap

#include <shmemx.h>
#include <stdio.h>
#include <string.h>

enum { BINS = 1000, COUNTS = 10, PASSES_PER_COUNT = 5 };

// These are the reduction's until its request is complete, so it counts a copy of the bins.
static long snapshot[BINS], totals[BINS];

// Half of each bin goes to the same bin of the ring's next PE.
static void pass_on(shmem_team_t ring, long* bins, long* inbox) {
  long halves[BINS];
  for (int i = 0; i < BINS; i++) halves[i] = bins[i] / 2;

  // A put takes the PE's number in the job, unless it is on a context of the team.
  const int next = (shmem_team_my_pe(ring) + 1) % shmem_team_n_pes(ring);
  shmem_long_put(inbox, halves, BINS, shmem_team_translate_pe(ring, next, SHMEM_TEAM_WORLD));
  shmem_quiet();
  shmem_team_sync(ring);
  for (int i = 0; i < BINS; i++) bins[i] += inbox[i] - halves[i];
  shmem_team_sync(ring);  // Every inbox has been read, and may be filled again.
}

int main(void) {
  shmem_init();
  const int me = shmem_my_pe(), pes = shmem_n_pes();

  // Only the ring's members take part in the allocation, and only they can reach the block.
  shmem_team_t ring;
  shmemx_team_split_color(SHMEM_TEAM_WORLD, me % 2, me, &ring);
  long* inbox = shmemx_team_malloc(ring, BINS * sizeof(long));
  if (!inbox) shmem_global_exit(1);

  long bins[BINS];
  for (long i = 0; i < BINS; i++) bins[i] = (me + 1) * i;

  int wrong = 0;
  for (int count = 0; count < COUNTS; count++) {
    memcpy(snapshot, bins, sizeof bins);
    shmemx_req_h counting;
    shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, totals, snapshot, BINS, &counting);

    for (int pass = 0; pass < PASSES_PER_COUNT; pass++) pass_on(ring, bins, inbox);

    shmemx_req_wait(&counting);
    for (long i = 0; i < BINS; i++) wrong += totals[i] != i * pes * (pes + 1) / 2;
  }
  printf("PE %d ends with %ld grains in its last bin, and %d totals were wrong\n", me,
         bins[BINS - 1], wrong);

  shmemx_team_free(ring, inbox);
  shmem_team_destroy(ring);
  shmem_finalize();
  return wrong == 0 ? 0 : 1;
}
