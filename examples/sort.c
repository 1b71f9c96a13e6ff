// A distributed sample sort. Each PE starts with random keys and ends with one bucket of the sorted
// whole: PE 0 has the smallest keys, and the last PE the largest.
//
//   oshcc -O2 sort.c -o sort && oshrun -n 4 ./sort [KEYS_PER_PE]

#include <shmemx.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_KEYS_PER_PE = 1000000, SAMPLES_PER_PE = 64 };

typedef struct {
  uint64_t* key;
  size_t count;
} Keys;

static int me, pes;

// The size of this PE's bucket. Globals are symmetric, so the other PEs can reach it.
static size_t bucket_size;

static void* allocated(void* memory) {
  if (!memory) {
    fprintf(stderr, "sort: PE %d is out of memory. Try fewer keys.\n", me);
    shmem_global_exit(EXIT_FAILURE);
  }
  return memory;
}

// SplitMix64: both the source of random keys and the checksum's hash.
static uint64_t scramble(uint64_t x) {
  x = (x + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

static Keys random_keys(size_t count) {
  const Keys keys = {allocated(shmem_calloc(count, sizeof(uint64_t))), count};
  for (size_t i = 0; i < count; i++) keys.key[i] = scramble(me * count + i);
  return keys;
}

static int compare(const void* left, const void* right) {
  const uint64_t a = *(const uint64_t*)left, b = *(const uint64_t*)right;
  return (a > b) - (a < b);
}

static void sort_locally(Keys keys) { qsort(keys.key, keys.count, sizeof(uint64_t), compare); }

// Cuts this PE's sorted keys into one slice for each PE, measured in bytes. All PEs cut at the same
// values, chosen from a sample of everybody's keys so that the buckets come out nearly equal.
static void cut_into_slices(Keys keys, size_t* offsets, size_t* sizes) {
  static uint64_t my_samples[SAMPLES_PER_PE];
  for (size_t i = 0; i < SAMPLES_PER_PE; i++) {
    my_samples[i] = keys.key[i * keys.count / SAMPLES_PER_PE];
  }
  const size_t sample_count = (size_t)pes * SAMPLES_PER_PE;
  const Keys samples = {allocated(shmem_malloc(sample_count * sizeof(uint64_t))), sample_count};
  shmem_uint64_fcollect(SHMEM_TEAM_WORLD, samples.key, my_samples, SAMPLES_PER_PE);
  sort_locally(samples);

  // The smallest key of all is among the samples, so the slice for PE 0 takes all that is left.
  size_t end = keys.count;
  for (int pe = pes - 1; pe >= 0; pe--) {
    const uint64_t lowest = samples.key[(size_t)pe * SAMPLES_PER_PE];
    size_t start = end;
    while (start > 0 && keys.key[start - 1] >= lowest) start--;
    offsets[pe] = start * sizeof(uint64_t);
    sizes[pe] = (end - start) * sizeof(uint64_t);
    end = start;
  }
  shmem_free(samples.key);
}

// Sends each slice to its PE, and returns the bucket of those that come to this one.
static Keys exchange(Keys keys) {
  size_t offsets[pes], sizes[pes];
  cut_into_slices(keys, offsets, sizes);

  // A symmetric allocation has the same size on every PE, so it must fit the largest bucket.
  size_t* totals = allocated(shmem_malloc(sizeof sizes));
  for (int pe = 0; pe < pes; pe++) totals[pe] = sizes[pe];
  shmem_size_sum_reduce(SHMEM_TEAM_WORLD, totals, totals, pes);
  size_t room = 0, received;
  for (int pe = 0; pe < pes; pe++) room = totals[pe] > room ? totals[pe] : room;
  shmem_free(totals);

  uint64_t* bucket = allocated(shmem_malloc(room));
  shmemx_team_alltoallv_packed(bucket, room, &received, keys.key, offsets, sizes, SHMEM_TEAM_WORLD,
                               NULL);
  bucket_size = received / sizeof(uint64_t);
  return (Keys){bucket, bucket_size};
}

static uint64_t sum_over_pes(uint64_t value) {
  static uint64_t mine, sum;
  mine = value;
  shmem_barrier_all();
  shmem_uint64_sum_reduce(SHMEM_TEAM_WORLD, &sum, &mine, 1);
  return sum;
}

// The same for any order and any placement of the keys, but not if one is lost or changed.
static uint64_t checksum(Keys keys) {
  uint64_t sum = 0;
  for (size_t i = 0; i < keys.count; i++) sum += scramble(keys.key[i]);
  return sum_over_pes(sum);
}

// Counts, over the whole job, the keys that are greater than the key after them.
static uint64_t count_out_of_order(Keys bucket) {
  uint64_t wrong = 0;
  for (size_t i = 1; i < bucket.count; i++) wrong += bucket.key[i - 1] > bucket.key[i];

  // After this PE's last key comes the first key of the next bucket that is not empty.
  shmem_barrier_all();
  int next = me + 1;
  while (next < pes && shmem_size_g(&bucket_size, next) == 0) next++;
  if (next < pes && bucket.count > 0) {
    wrong += bucket.key[bucket.count - 1] > shmem_uint64_g(&bucket.key[0], next);
  }
  return sum_over_pes(wrong);
}

static bool sort_and_verify(size_t keys_per_pe) {
  const Keys keys = random_keys(keys_per_pe);
  const uint64_t checksum_before = checksum(keys);

  sort_locally(keys);
  const Keys bucket = exchange(keys);
  sort_locally(bucket);

  const bool in_order = count_out_of_order(bucket) == 0;
  const bool intact = checksum(bucket) == checksum_before;
  if (me == 0) {
    for (int pe = 0; pe < pes; pe++) {
      printf("PE %d holds %zu keys\n", pe, shmem_size_g(&bucket_size, pe));
    }
    printf("Sorted %zu keys on %d PEs: %s, %s\n", keys_per_pe * pes, pes,
           in_order ? "in order" : "OUT OF ORDER", intact ? "checksum matches" : "WRONG CHECKSUM");
  }

  shmem_free(bucket.key);
  shmem_free(keys.key);
  return in_order && intact;
}

int main(int argc, char** argv) {
  shmem_init();
  me = shmem_my_pe();
  pes = shmem_n_pes();

  char* rest = "";
  const long keys_per_pe = argc > 1 ? strtol(argv[1], &rest, 10) : DEFAULT_KEYS_PER_PE;
  const bool usable = argc <= 2 && keys_per_pe > 0 && *rest == '\0';
  if (!usable && me == 0) fputs("usage: sort [KEYS_PER_PE], a whole number above 0\n", stderr);
  const bool sorted = usable && sort_and_verify(keys_per_pe);

  shmem_finalize();
  return sorted ? EXIT_SUCCESS : EXIT_FAILURE;
}
