/* Checks the result of every routine that FARSIDE_VENDOR_NAMES declares, as C11 or as C++. Prints
 * the PEs of its node. */
#define FARSIDE_VENDOR_NAMES

#include <mpp/shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kCount = 3, kRoom = 64, kRounds = 200 };

static int me, pes, next, previous;
static unsigned char *source, *dest;
static uint64_t flag;
static long p_sync[SHMEM_SYNC_SIZE];
static shmem_ctx_t backwards;

static void expect(int holds, const char* what) {
  if (holds) return;
  printf("PE %d failed: %s\n", me, what);
  exit(3);
}
#define EXPECT(condition) expect(condition, #condition)

#define BOTH(test, ...) test(shmem, __VA_ARGS__) test(shmemx, __VA_ARGS__)
#define SIZED_AMO_TYPES(test, ...) \
  test(__VA_ARGS__, int32, int32_t) test(__VA_ARGS__, int64, int64_t)
#define SIZED_TYPES(test, ...) SIZED_AMO_TYPES(test, __VA_ARGS__) test(__VA_ARGS__, int16, int16_t)
#define BITWISE_TYPES(test, ...)     \
  SIZED_AMO_TYPES(test, __VA_ARGS__) \
  test(__VA_ARGS__, uint32, uint32_t) test(__VA_ARGS__, uint64, uint64_t)
/* clang-format off */
#define AMO_TYPES(test, x) \
  BITWISE_TYPES(test, x) test(x, short, short) test(x, int, int) test(x, long, long) \
  test(x, longlong, long long) test(x, uint, unsigned) test(x, ulong, unsigned long) \
  test(x, ulonglong, unsigned long long) test(x, size, size_t) test(x, ptrdiff, ptrdiff_t)
#define RMA_TYPES(test, x) \
  AMO_TYPES(test, x) test(x, float, float) test(x, double, double) \
  test(x, longdouble, long double) test(x, char, char) test(x, schar, signed char) \
  test(x, uchar, unsigned char) test(x, ushort, unsigned short) test(x, int8, int8_t) \
  test(x, int16, int16_t) test(x, uint8, uint8_t) test(x, uint16, uint16_t)
#define WIDTHS(test, x) \
  test(x, mem, 1) test(x, 8, 1) test(x, 16, 2) test(x, 32, 4) test(x, 64, 8) test(x, 128, 16)
/* clang-format on */

/* ---- Puts and gets ---- */

static unsigned char pattern(int pe, size_t at) { return (unsigned char)(1 + at + 64 * (pe % 3)); }

/* All that was sent to this PE has arrived by now. */
static void reset(void) {
  memset(dest, 0, kRoom);
  flag = 1;
  shmem_barrier_all();
}

static void expect_from(int pe, size_t element, const char* what) {
  for (size_t at = 0; at < kRoom; at++) {
    expect(dest[at] == (at < kCount * element ? pattern(pe, at) : 0), what);
  }
}

static void expect_copied(int pe, size_t element, const char* what) {
  shmem_ctx_quiet(backwards);
  shmem_barrier_all();
  expect_from(pe, element, what);
  reset();
}

static void expect_signalled(size_t element, const char* what) {
  expect(shmem_signal_wait_until(&flag, SHMEM_CMP_NE, 1) == 7, what);
  expect_from(previous, element, what);
  reset();
}

#define DATA(T) (T*)dest, (const T*)source, kCount
#define COPY(name, ctx_name, T, element, from)  \
  name(DATA(T), next, NULL);                    \
  expect_copied(from, element, #name);          \
  ctx_name(backwards, DATA(T), pes - 1 - next); \
  expect_copied(from, element, #ctx_name);
#define SIGNAL(name, T, element)            \
  name(DATA(T), &flag, 7, next);            \
  expect_signalled(element, #name);         \
  name##_nb(DATA(T), &flag, 7, next, NULL); \
  expect_signalled(element, #name "_nb");
#define TYPED_TRANSFERS(x, type, T)                                          \
  COPY(x##_##type##_put_nb, x##_ctx_##type##_put_nb, T, sizeof(T), previous) \
  COPY(x##_##type##_get_nb, x##_ctx_##type##_get_nb, T, sizeof(T), next)     \
  SIGNAL(x##_##type##_put_signal, T, sizeof(T))
#define SIZED_COPIES(x, bits, element)                                      \
  COPY(x##_put##bits##_nb, x##_ctx_put##bits##_nb, void, element, previous) \
  COPY(x##_get##bits##_nb, x##_ctx_get##bits##_nb, void, element, next)
#define SIZED_TRANSFERS(x, bits, element) \
  SIZED_COPIES(x, bits, element) SIGNAL(x##_put##bits##_signal, void, element)
#define TRANSFERS(x, unused)                            \
  RMA_TYPES(TYPED_TRANSFERS, x)                         \
  WIDTHS(SIZED_TRANSFERS, x)                            \
  COPY((x##_put_nb), x##_ctx_put_nb, void, 8, previous) \
  COPY((x##_get_nb), x##_ctx_get_nb, void, 8, next)     \
  COPY(x##_put_nb, x##_put_nb, short, 2, previous)      \
  COPY(x##_get_nb, x##_get_nb, float, 4, next)

static void test_transfers(void) {
  BOTH(TRANSFERS, )
  SIGNAL(shmemx_put_signal, int, 4)

  shmem_long_put_signal(DATA(long), &flag, 6, SHMEM_SIGNAL_ADD, next);
  expect_signalled(8, "the standard's put_signal");
  shmemx_signal_set(&flag, 7, next);
  expect_signalled(0, "shmemx_signal_set");
  shmemx_ctx_signal_set(backwards, &flag, 7, pes - 1 - next);
  expect_signalled(0, "shmemx_ctx_signal_set");

  shmemx_broadcast(dest, source, kCount, 1, 0, 0, pes, p_sync);
  expect_copied(1, me == 1 ? 0 : 8, "shmemx_broadcast");
}

#define COMPLETES(call)                         \
  shmem_getmem_nbi(dest, source, kCount, next); \
  call;                                         \
  expect_from(next, 1, #call);                  \
  reset();
#define ORDERING(x, unused)                 \
  x##_thread_register();                    \
  COMPLETES(x##_thread_quiet())             \
  COMPLETES(x##_local_complete())           \
  COMPLETES(x##_pe_quiet(next))             \
  shmem_putmem(dest, source, kCount, next); \
  x##_thread_fence();                       \
  shmem_signal_set(&flag, 7, next);         \
  expect_signalled(1, #x "_thread_fence");  \
  x##_thread_unregister();

static void test_ordering(void) {
  BOTH(ORDERING, )
  COMPLETES(shmem_pe_quiet(&next, 1))
}

/* ---- Atomics. Each works on the middle one of three words, at the next PE. ---- */

#define ON_WORD(T, first, steps, last)                                   \
  {                                                                      \
    T* const word = (T*)dest + 1;                                        \
    *word = (T)(first);                                                  \
    shmem_barrier_all();                                                 \
    steps;                                                               \
    shmem_barrier_all();                                                 \
    expect(*word == (T)(last) && word[-1] == 0 && word[1] == 0, #steps); \
    reset();                                                             \
  }
#define FETCHES(T, name, earlier, ...)                     \
  {                                                        \
    T got[2] = {99, 99};                                   \
    name(got, word, __VA_ARGS__, NULL);                    \
    shmem_quiet();                                         \
    expect(got[0] == (T)(earlier) && got[1] == 99, #name); \
  }
#define SWAP_NB(x, type, T) ON_WORD(T, -1, FETCHES(T, x##_##type##_swap_nb, -1, 5, next), 5)
#define NB_ATOMICS_OF(stem, T)                                 \
  ON_WORD(T, -1, FETCHES(T, stem##_finc_nb, -1, next), 0)      \
  ON_WORD(T, -1, FETCHES(T, stem##_fadd_nb, -1, 4, next), 3)   \
  ON_WORD(T, 2, FETCHES(T, stem##_cswap_nb, 2, 2, 5, next), 5) \
  ON_WORD(T, -1, stem##_inc_nb(word, next, NULL), 0)           \
  ON_WORD(T, -1, stem##_add_nb(word, 4, next, NULL), 3)
#define NB_ATOMICS(x, type, T) NB_ATOMICS_OF(x##_##type, T) SWAP_NB(x, type, T)
#define ATOMICS(x, type, T)                                              \
  ON_WORD(T, -1, EXPECT(x##_##type##_finc(word, next) == -1), 0)         \
  ON_WORD(T, -1, EXPECT(x##_##type##_fadd(word, 4, next) == -1), 3)      \
  ON_WORD(T, -2, EXPECT(x##_##type##_swap(word, -5, next) == -2), -5)    \
  ON_WORD(T, -2, EXPECT(x##_##type##_cswap(word, -2, 5, next) == -2), 5) \
  ON_WORD(T, -2, EXPECT(x##_##type##_cswap(word, 2, 5, next) == -2), -2) \
  ON_WORD(T, -2, EXPECT(x##_##type##_fetch(word, next) == -2), -2)       \
  ON_WORD(T, 1, x##_##type##_set(word, -3, next), -3)                    \
  ON_WORD(T, -1, x##_##type##_inc(word, next), 0)                        \
  ON_WORD(T, -1, x##_##type##_add(word, 4, next), 3)
#define BITWISE(op, result, type, T)                                 \
  ON_WORD(T, 12, shmemx_##type##_atomic##op(word, 10, next), result) \
  ON_WORD(T, 12, EXPECT(shmemx_##type##_atomic_fetch##op(word, 10, next) == 12), result)
#define ALL_ATOMICS(x, unused) \
  AMO_TYPES(NB_ATOMICS, x)     \
  SWAP_NB(x, float, float)     \
  SWAP_NB(x, double, double)   \
  NB_ATOMICS_OF(x, short)      \
  ATOMICS(x, short, short)     \
  SIZED_AMO_TYPES(ATOMICS, x)

static void test_atomics(void) {
  BOTH(ALL_ATOMICS, )
  BITWISE_TYPES(BITWISE, _and, 8)
  BITWISE_TYPES(BITWISE, _or, 14)
  BITWISE_TYPES(BITWISE, _xor, 6)
}

static void test_contention_for_neighbouring_shorts(void) {
  static short counts[2];
  for (int round = 0; round < kRounds; round++) {
    shmem_short_finc(&counts[0], 0);
    shmemx_short_add_nb(&counts[1], -1, 0, NULL);
  }
  shmem_barrier_all();
  EXPECT(me != 0 || (counts[0] == pes * kRounds && counts[1] == -pes * kRounds));
}

/* ---- Open MPI's other routines ---- */

#define VALUES(x, type, T)                          \
  ON_WORD(T, 1, x##_##type##_p(word, -3, next), -3) \
  ON_WORD(T, -2, EXPECT(x##_##type##_g(word, next) == -2), -2)
#define AWAITS(T, call) \
  ON_WORD(T, 1, shmem_atomic_set(word, (T)2, next); call; expect(*word == 2, #call), 2)
#define WAIT(x, type, T) AWAITS(T, x##_##type##_wait(word, 1))
#define WAIT_UNTIL(x, type, T) AWAITS(T, x##_##type##_wait_until(word, SHMEM_CMP_GT, 1))
/* The first two PEs give 12 and 10. */
#define TO_ALL(name, T, result)                                                                 \
  {                                                                                             \
    static T term, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];                                         \
    term = (T)(12 - 2 * me);                                                                    \
    ON_WORD(T, 0, if (me < 2) name(word, &term, 1, 0, 0, 2, work, p_sync), me < 2 ? result : 0) \
  }
#define REDUCTIONS(x, type, T)             \
  TO_ALL(x##_##type##_sum_to_all, T, 22)   \
  TO_ALL(x##_##type##_prod_to_all, T, 120) \
  TO_ALL(x##_##type##_min_to_all, T, 10)   \
  TO_ALL(x##_##type##_max_to_all, T, 12)   \
  TO_ALL(x##_##type##_and_to_all, T, 8)    \
  TO_ALL(x##_##type##_or_to_all, T, 14)    \
  TO_ALL(x##_##type##_xor_to_all, T, 6)
#define SIZED_ROUTINES(x, unused) SIZED_AMO_TYPES(WAIT, x) SIZED_TYPES(REDUCTIONS, x)

static void test_sized_types(void) {
  BOTH(SIZED_ROUTINES, )
  SIZED_TYPES(VALUES, shmemx)
  SIZED_AMO_TYPES(WAIT_UNTIL, shmemx)
}

/* ---- Cray's collectives and teams ---- */

/* Every PE sends the front of its source to the next one, and nothing to the others. */
static void test_exchanges(void) {
  static long p_alltoall[_SHMEM_ALLTOALL_SYNC_SIZE];
  size_t offsets[kRoom] = {0}, sent[kRoom] = {0}, received[kRoom], total;
  sent[next] = kCount;
  reset();
  shmem_alltoallv(dest, offsets, received, source, offsets, sent, 0, 0, pes, p_alltoall);
  EXPECT(received[previous] == kCount && received[me] == 0);
  expect_from(previous, 1, "shmem_alltoallv");
  reset();
  shmem_alltoallv_packed(dest, kCount, &total, source, offsets, sent, 0, 0, pes, p_alltoall);
  EXPECT(total == kCount);
  expect_from(previous, 1, "shmem_alltoallv_packed");
}

/* The even PEs make more teams than the odd ones, and then all make one together. */
static void test_teams(void) {
  shmem_team_t teams[2], reversed;
  const int alike = (pes + 1 - me % 2) / 2, count = 2 - me % 2;
  for (int i = 0; i < count; i++) shmemx_team_create_strided(me % 2, 2, alike, &teams[i]);
  for (int i = 0; i < count; i++) {
    EXPECT(shmem_team_my_pe(teams[i]) == me / 2 && shmem_team_n_pes(teams[i]) == alike);
    shmem_team_sync(teams[i]);
  }
  for (int i = 0; i < count; i++) shmemx_team_destroy(&teams[i]);
  EXPECT(teams[0] == SHMEM_TEAM_INVALID);

  shmemx_team_create_strided(0, 1, pes, &teams[0]);
  shmemx_team_split(teams[0], 5, -me, &reversed);
  shmemx_team_destroy(&teams[0]);
  EXPECT(shmem_team_my_pe(reversed) == pes - 1 - me);
  shmem_team_sync(reversed);
  shmemx_team_destroy(&reversed);
}

/* ---- The node ---- */

#define NODE(x, unused)                                                        \
  {                                                                            \
    int listed[kRoom], first[2] = {-1, -1};                                    \
    const int count = x##_local_npes();                                        \
    x##_local_pes(listed, kRoom);                                              \
    x##_local_pes(first, 1);                                                   \
    EXPECT(first[0] == listed[0] && first[1] == -1);                           \
    EXPECT(x##_local_ptr(dest, kRoom, next) == shmem_ptr(dest, next));         \
    printf("%d: %d from %d to %d\n", me, count, listed[0], listed[count - 1]); \
  }

int main(void) {
  shmem_team_t reversed;
  EXPECT(shmem_init_thread(SHMEM_THREAD_FUNNELED) == SHMEM_THREAD_MULTIPLE);
  me = shmem_my_pe();
  pes = shmem_n_pes();
  next = (me + 1) % pes;
  previous = (me + pes - 1) % pes;
  source = (unsigned char*)shmem_malloc(kRoom);
  dest = (unsigned char*)shmem_malloc(kRoom);
  for (size_t at = 0; at < kRoom; at++) source[at] = pattern(me, at);
  shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, -1, pes, NULL, 0, &reversed);
  shmem_team_create_ctx(reversed, 0, &backwards);
  reset();

  test_transfers();
  test_ordering();
  test_atomics();
  test_contention_for_neighbouring_shorts();
  test_sized_types();
  test_exchanges();
  test_teams();
  BOTH(NODE, )
  shmem_finalize();
  return 0;
}
