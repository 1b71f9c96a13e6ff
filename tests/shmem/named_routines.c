// The routines that carry a type or a size in their names, called from C99.
#include "tests/shmem/routines.h"

#define SPELLING "by name"
#define PLAIN(name, operation) shmem_##name##_##operation
#define CTX(name, operation) shmem_ctx_##name##_##operation
#define EXTENSION(name, operation) shmemx_##name##_##operation
#include "tests/shmem/routines.inc"

struct Bits128 {
  uint64_t halves[2];
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
// clang-format off
#define BYTES(X, F) X(F, mem, uint8_t, kUnsigned)
#define WORD_SIZES(X, F) X(F, 32, uint32_t, kUnsigned) X(F, 64, uint64_t, kUnsigned)
#define SIZES(X, F) \
  X(F, 8, uint8_t, kUnsigned) X(F, 16, uint16_t, kUnsigned) WORD_SIZES(X, F) \
  X(F, 128, struct Bits128, kUnsigned)

#define SIZED(stem, ...) \
  (c->with_ctx ? shmem_ctx_##stem(c->ctx, c->dest, c->source, __VA_ARGS__) \
               : shmem_##stem(c->dest, c->source, __VA_ARGS__))
#define SIZED_NBI(stem, ...) (c->nbi ? SIZED(stem##_nbi, __VA_ARGS__) : SIZED(stem, __VA_ARGS__))

#define SIZED_CONTIGUOUS_FAMILY kContiguous, false
#define SIZED_CONTIGUOUS(bits, T) \
  DO(kPut, SIZED_NBI(put##bits, c->count, c->pe)) \
  DO(kGet, SIZED_NBI(get##bits, c->count, c->pe)) \
  DO(kPutSignal, SIZED_NBI(put##bits##_signal, c->count, SIGNAL, c->pe))

#define SIZED_STRIDED_FAMILY kStrided, false
#define SIZED_STRIDED(bits, T) \
  DO(kIput, SIZED(iput##bits, c->dst, c->sst, c->count, c->pe)) \
  DO(kIget, SIZED(iget##bits, c->dst, c->sst, c->count, c->pe)) \
  DO(kIbput, SIZED(ibput##bits, c->dst, c->sst, c->block, c->count, c->pe)) \
  DO(kIbget, SIZED(ibget##bits, c->dst, c->sst, c->block, c->count, c->pe))

#define OLD_WAIT_FAMILY kWaitsForChange, true
#define OLD_WAIT(name, T) DO(kWait, shmem_##name##_wait(DEST(T), VALUE(T)))

#define UNTYPED_WAIT_FAMILY kWaitsForChange, true
#define UNTYPED_WAIT(name, T) DO(kWait, shmem_wait(DEST(T), VALUE(T)))

// Before C11 this name is a function, for long only.
#define UNTYPED_WAIT_ONE_FAMILY kWaitsOnOne, true
#define UNTYPED_WAIT_ONE(name, T) \
  DO(kWaitUntil, shmem_wait_until(DEST(T), c->cmp, VALUE(T))) \
  RETURN(kTest, shmem_long_test(DEST(T), c->cmp, VALUE(T)))

#define BYTES_MAYBE_NB(stem, ...) \
  (c->nbi ? shmemx_##stem##_nb(c->team, c->dest, c->source, __VA_ARGS__, c->request) \
          : shmem_##stem(c->team, c->dest, c->source, __VA_ARGS__))
#define BYTE_EXCHANGE_FAMILY kExchanges, false
#define BYTE_EXCHANGE(name, T) \
  RETURN(kBroadcast, BYTES_MAYBE_NB(broadcastmem, c->count, c->pe)) \
  RETURN(kCollect, shmem_collectmem(c->team, c->dest, c->source, c->count)) \
  RETURN(kFcollect, BYTES_MAYBE_NB(fcollectmem, c->count)) \
  RETURN(kAlltoall, BYTES_MAYBE_NB(alltoallmem, c->count)) \
  RETURN(kAlltoalls, shmem_alltoallsmem(c->team, c->dest, c->source, c->dst, c->sst, c->count))

#define ACTIVE_SET c->start, c->log_stride, c->size
#define ON_SET(stem, ...) shmem_##stem(c->dest, c->source, __VA_ARGS__, ACTIVE_SET, c->sync)
#define OLD_EXCHANGE_FAMILY kExchanges, true
#define OLD_EXCHANGE(bits, T) \
  DO(kBroadcast, ON_SET(broadcast##bits, c->count, c->pe)) \
  DO(kCollect, ON_SET(collect##bits, c->count)) \
  DO(kFcollect, ON_SET(fcollect##bits, c->count)) \
  DO(kAlltoall, ON_SET(alltoall##bits, c->count)) \
  DO(kAlltoalls, ON_SET(alltoalls##bits, c->dst, c->sst, c->count))

#define TO_ALL(name, T, op) \
  shmem_##name##_##op##_to_all(DEST(T), SOURCE(T), (int)c->count, ACTIVE_SET, (T*)c->work, c->sync)
#define BITWISE_TO_ALL_FAMILY kBitwiseReductions, true
#define BITWISE_TO_ALL(name, T) \
  DO(kAnd, TO_ALL(name, T, and)) DO(kOr, TO_ALL(name, T, or)) DO(kXor, TO_ALL(name, T, xor))
#define ORDER_TO_ALL_FAMILY kOrderReductions, true
#define ORDER_TO_ALL(name, T) DO(kMax, TO_ALL(name, T, max)) DO(kMin, TO_ALL(name, T, min))
#define ARITHMETIC_TO_ALL_FAMILY kArithmeticReductions, true
#define ARITHMETIC_TO_ALL(name, T) DO(kSum, TO_ALL(name, T, sum)) DO(kProd, TO_ALL(name, T, prod))

#define NAMED_ROUTINES(X) \
  COMMON_ROUTINES(X) \
  SIZES(X, SIZED_CONTIGUOUS) BYTES(X, SIZED_CONTIGUOUS) SIZES(X, SIZED_STRIDED) \
  OLD_INTEGER_TYPES(X, OLD_WAIT) \
  X(UNTYPED_WAIT, untyped, long, kSigned) X(UNTYPED_WAIT_ONE, untyped, long, kSigned) \
  BYTES(X, BYTE_EXCHANGE) WORD_SIZES(X, OLD_EXCHANGE) OLD_INTEGER_TYPES(X, BITWISE_TO_ALL) \
  OLD_INTEGER_TYPES(X, ORDER_TO_ALL) REAL_TYPES(X, ORDER_TO_ALL) \
  OLD_INTEGER_TYPES(X, ARITHMETIC_TO_ALL) REAL_TYPES(X, ARITHMETIC_TO_ALL) \
  COMPLEX_TYPES(X, ARITHMETIC_TO_ALL)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

NAMED_ROUTINES(FUNCTION)

const struct Routines named_routines[] = {NAMED_ROUTINES(ROW) LAST_ROW};
