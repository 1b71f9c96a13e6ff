// The functions behind a table of `Routines`, in the common subset of C and C++. The including file
// defines SPELLING, and PLAIN, CTX and EXTENSION(name, operation), which spell a routine.

#include <limits.h>
#include <stdlib.h>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
// clang-format off

// The specification's tables of types. F is passed on to X.
#define OLD_AMO_TYPES(X, F) \
  X(F, int, int, kSigned) X(F, long, long, kSigned) X(F, longlong, long long, kSigned)
#define AMO_REAL_TYPES(X, F) X(F, float, float, kReal) X(F, double, double, kReal)
#define REAL_TYPES(X, F) AMO_REAL_TYPES(X, F) X(F, longdouble, long double, kReal)
#define COMPLEX_TYPES(X, F) \
  X(F, complexf, float _Complex, kComplex) X(F, complexd, double _Complex, kComplex)
#define BITWISE_AMO_TYPES(X, F) \
  X(F, uint, unsigned, kUnsigned) X(F, ulong, unsigned long, kUnsigned) \
  X(F, ulonglong, unsigned long long, kUnsigned) \
  X(F, int32, int32_t, kSigned) X(F, int64, int64_t, kSigned) \
  X(F, uint32, uint32_t, kUnsigned) X(F, uint64, uint64_t, kUnsigned)
#define AMO_TYPES(X, F) \
  OLD_AMO_TYPES(X, F) BITWISE_AMO_TYPES(X, F) \
  X(F, size, size_t, kUnsigned) X(F, ptrdiff, ptrdiff_t, kSigned)
#define SHORT_TYPES(X, F) X(F, short, short, kSigned) X(F, ushort, unsigned short, kUnsigned)
#define OLD_INTEGER_TYPES(X, F) X(F, short, short, kSigned) OLD_AMO_TYPES(X, F)
#define BITWISE_TYPES(X, F) \
  BITWISE_AMO_TYPES(X, F) X(F, size, size_t, kUnsigned) \
  X(F, uchar, unsigned char, kUnsigned) X(F, ushort, unsigned short, kUnsigned) \
  X(F, int8, int8_t, kSigned) X(F, int16, int16_t, kSigned) \
  X(F, uint8, uint8_t, kUnsigned) X(F, uint16, uint16_t, kUnsigned)
#define RMA_TYPES(X, F) \
  BITWISE_TYPES(X, F) OLD_INTEGER_TYPES(X, F) REAL_TYPES(X, F) X(F, ptrdiff, ptrdiff_t, kSigned) \
  X(F, char, char, CHAR_MIN < 0 ? kSigned : kUnsigned) X(F, schar, signed char, kSigned)

// What exists in all three spellings.
#define COMMON_ROUTINES(X) \
  RMA_TYPES(X, CONTIGUOUS) RMA_TYPES(X, STRIDED) RMA_TYPES(X, SCALAR) \
  AMO_TYPES(X, EXTENDED_AMO) AMO_REAL_TYPES(X, EXTENDED_AMO) \
  AMO_TYPES(X, STANDARD_AMO) BITWISE_AMO_TYPES(X, BITWISE_AMO) \
  OLD_AMO_TYPES(X, OLD_EXTENDED_AMO) AMO_REAL_TYPES(X, OLD_EXTENDED_AMO) \
  OLD_AMO_TYPES(X, OLD_STANDARD_AMO) \
  AMO_TYPES(X, WAIT_ONE) SHORT_TYPES(X, WAIT_ONE) \
  AMO_TYPES(X, WAIT_MANY) SHORT_TYPES(X, WAIT_MANY) \
  RMA_TYPES(X, EXCHANGE) BITWISE_TYPES(X, BITWISE_REDUCE) RMA_TYPES(X, ORDER_REDUCE) \
  RMA_TYPES(X, ARITHMETIC_REDUCE) COMPLEX_TYPES(X, ARITHMETIC_REDUCE) \
  RMA_TYPES(X, SCAN) COMPLEX_TYPES(X, SCAN)

// Each F below is a list of cases, and F_FAMILY gives the first two fields of its rows.
#define FUNCTION(F, name, T, kind) \
  static size_t F##_##name(const struct Call* c) { \
    switch (c->operation) { \
      F(name, T) \
      default: abort(); \
    } \
  }
#define ROW(F, name, T, kind) {F##_FAMILY, SPELLING, {#name, sizeof(T), kind}, F##_##name},
#define LAST_ROW {kContiguous, false, NULL, {NULL, 0, kSigned}, NULL}

#define DEST(T) (T*)c->dest
#define SOURCE(T) (const T*)c->source
#define VALUE(T) *(const T*)c->value
#define COND(T) *(const T*)c->cond
#define FETCHED(T) (T*)c->fetched
#define SIGNAL c->sig_addr, c->signal, c->sig_op

#define DO(operation, call) case operation: call; return 0;
#define RETURN(operation, call) case operation: return (size_t)call;
#define EITHER(name, op, ...) \
  (c->with_ctx ? CTX(name, op)(c->ctx, __VA_ARGS__) : PLAIN(name, op)(__VA_ARGS__))
#define MAYBE_NBI(name, op, ...) \
  (c->nbi ? EITHER(name, op##_nbi, __VA_ARGS__) : EITHER(name, op, __VA_ARGS__))
#define FETCHING(name, T, op, ...) \
  (c->nbi ? EITHER(name, op##_nbi, FETCHED(T), __VA_ARGS__) \
          : (void)(*FETCHED(T) = EITHER(name, op, __VA_ARGS__)))

#define CONTIGUOUS_FAMILY kContiguous, false
#define CONTIGUOUS(name, T) \
  DO(kPut, MAYBE_NBI(name, put, DEST(T), SOURCE(T), c->count, c->pe)) \
  DO(kGet, MAYBE_NBI(name, get, DEST(T), SOURCE(T), c->count, c->pe)) \
  DO(kPutSignal, MAYBE_NBI(name, put_signal, DEST(T), SOURCE(T), c->count, SIGNAL, c->pe))

#define STRIDED_FAMILY kStrided, false
#define STRIDED(name, T) \
  DO(kIput, EITHER(name, iput, DEST(T), SOURCE(T), c->dst, c->sst, c->count, c->pe)) \
  DO(kIget, EITHER(name, iget, DEST(T), SOURCE(T), c->dst, c->sst, c->count, c->pe)) \
  DO(kIbput, EITHER(name, ibput, DEST(T), SOURCE(T), c->dst, c->sst, c->block, c->count, c->pe)) \
  DO(kIbget, EITHER(name, ibget, DEST(T), SOURCE(T), c->dst, c->sst, c->block, c->count, c->pe))

#define SCALAR_FAMILY kScalar, false
#define SCALAR(name, T) \
  DO(kP, EITHER(name, p, DEST(T), VALUE(T), c->pe)) \
  DO(kG, *FETCHED(T) = EITHER(name, g, DEST(T), c->pe)) \
  DO(kGFromConst, *FETCHED(T) = EITHER(name, g, (const T*)c->dest, c->pe))

#define EXTENDED_AMO_FAMILY kExtendedAtomics, false
#define EXTENDED_AMO(name, T) \
  DO(kFetch, FETCHING(name, T, atomic_fetch, DEST(T), c->pe)) \
  DO(kFetchFromConst, FETCHING(name, T, atomic_fetch, (const T*)c->dest, c->pe)) \
  DO(kSet, EITHER(name, atomic_set, DEST(T), VALUE(T), c->pe)) \
  DO(kSwap, FETCHING(name, T, atomic_swap, DEST(T), VALUE(T), c->pe))

#define STANDARD_AMO_FAMILY kStandardAtomics, false
#define STANDARD_AMO(name, T) \
  DO(kCompareSwap, FETCHING(name, T, atomic_compare_swap, DEST(T), COND(T), VALUE(T), c->pe)) \
  DO(kFetchInc, FETCHING(name, T, atomic_fetch_inc, DEST(T), c->pe)) \
  DO(kInc, EITHER(name, atomic_inc, DEST(T), c->pe)) \
  DO(kFetchAdd, FETCHING(name, T, atomic_fetch_add, DEST(T), VALUE(T), c->pe)) \
  DO(kAdd, EITHER(name, atomic_add, DEST(T), VALUE(T), c->pe))

#define BITWISE_AMO_FAMILY kBitwiseAtomics, false
#define BITWISE_AMO(name, T) \
  DO(kFetchAnd, FETCHING(name, T, atomic_fetch_and, DEST(T), VALUE(T), c->pe)) \
  DO(kFetchOr, FETCHING(name, T, atomic_fetch_or, DEST(T), VALUE(T), c->pe)) \
  DO(kFetchXor, FETCHING(name, T, atomic_fetch_xor, DEST(T), VALUE(T), c->pe)) \
  DO(kAnd, EITHER(name, atomic_and, DEST(T), VALUE(T), c->pe)) \
  DO(kOr, EITHER(name, atomic_or, DEST(T), VALUE(T), c->pe)) \
  DO(kXor, EITHER(name, atomic_xor, DEST(T), VALUE(T), c->pe))

#define OLD_EXTENDED_AMO_FAMILY kExtendedAtomics, true
#define OLD_EXTENDED_AMO(name, T) \
  DO(kFetch, *FETCHED(T) = PLAIN(name, fetch)(DEST(T), c->pe)) \
  DO(kFetchFromConst, *FETCHED(T) = PLAIN(name, fetch)((const T*)c->dest, c->pe)) \
  DO(kSet, PLAIN(name, set)(DEST(T), VALUE(T), c->pe)) \
  DO(kSwap, *FETCHED(T) = PLAIN(name, swap)(DEST(T), VALUE(T), c->pe))

#define OLD_STANDARD_AMO_FAMILY kStandardAtomics, true
#define OLD_STANDARD_AMO(name, T) \
  DO(kCompareSwap, *FETCHED(T) = PLAIN(name, cswap)(DEST(T), COND(T), VALUE(T), c->pe)) \
  DO(kFetchInc, *FETCHED(T) = PLAIN(name, finc)(DEST(T), c->pe)) \
  DO(kInc, PLAIN(name, inc)(DEST(T), c->pe)) \
  DO(kFetchAdd, *FETCHED(T) = PLAIN(name, fadd)(DEST(T), VALUE(T), c->pe)) \
  DO(kAdd, PLAIN(name, add)(DEST(T), VALUE(T), c->pe))

#define WAIT_ONE_FAMILY kWaitsOnOne, false
#define WAIT_ONE(name, T) \
  DO(kWaitUntil, PLAIN(name, wait_until)(DEST(T), c->cmp, VALUE(T))) \
  RETURN(kTest, PLAIN(name, test)(DEST(T), c->cmp, VALUE(T)))

#define MAYBE_VECTOR(name, T, op, ...) \
  (c->vector ? PLAIN(name, op##_vector)(DEST(T), c->count, __VA_ARGS__, (const T*)c->value) \
             : PLAIN(name, op)(DEST(T), c->count, __VA_ARGS__, VALUE(T)))
#define WAIT_MANY_FAMILY kWaitsOnMany, false
#define WAIT_MANY(name, T) \
  DO(kWaitAll, MAYBE_VECTOR(name, T, wait_until_all, c->status, c->cmp)) \
  RETURN(kWaitAny, MAYBE_VECTOR(name, T, wait_until_any, c->status, c->cmp)) \
  RETURN(kWaitSome, MAYBE_VECTOR(name, T, wait_until_some, c->indices, c->status, c->cmp)) \
  RETURN(kTestAll, MAYBE_VECTOR(name, T, test_all, c->status, c->cmp)) \
  RETURN(kTestAny, MAYBE_VECTOR(name, T, test_any, c->status, c->cmp)) \
  RETURN(kTestSome, MAYBE_VECTOR(name, T, test_some, c->indices, c->status, c->cmp))

#define ON_TEAM(name, T, op, ...) PLAIN(name, op)(c->team, DEST(T), SOURCE(T), __VA_ARGS__)
#define MAYBE_NB(name, T, op, ...) \
  (c->nbi ? EXTENSION(name, op##_nb)(c->team, DEST(T), SOURCE(T), __VA_ARGS__, c->request) \
          : ON_TEAM(name, T, op, __VA_ARGS__))
#define EXCHANGE_FAMILY kExchanges, false
#define EXCHANGE(name, T) \
  RETURN(kBroadcast, MAYBE_NB(name, T, broadcast, c->count, c->pe)) \
  RETURN(kCollect, ON_TEAM(name, T, collect, c->count)) \
  RETURN(kFcollect, MAYBE_NB(name, T, fcollect, c->count)) \
  RETURN(kAlltoall, MAYBE_NB(name, T, alltoall, c->count)) \
  RETURN(kAlltoalls, ON_TEAM(name, T, alltoalls, c->dst, c->sst, c->count))

#define BITWISE_REDUCE_FAMILY kBitwiseReductions, false
#define BITWISE_REDUCE(name, T) \
  RETURN(kAnd, MAYBE_NB(name, T, and_reduce, c->count)) \
  RETURN(kOr, MAYBE_NB(name, T, or_reduce, c->count)) \
  RETURN(kXor, MAYBE_NB(name, T, xor_reduce, c->count))

#define ORDER_REDUCE_FAMILY kOrderReductions, false
#define ORDER_REDUCE(name, T) \
  RETURN(kMax, MAYBE_NB(name, T, max_reduce, c->count)) \
  RETURN(kMin, MAYBE_NB(name, T, min_reduce, c->count))

#define ARITHMETIC_REDUCE_FAMILY kArithmeticReductions, false
#define ARITHMETIC_REDUCE(name, T) \
  RETURN(kSum, MAYBE_NB(name, T, sum_reduce, c->count)) \
  RETURN(kProd, MAYBE_NB(name, T, prod_reduce, c->count))

#define SCAN_FAMILY kScans, false
#define SCAN(name, T) \
  RETURN(kInscan, ON_TEAM(name, T, sum_inscan, c->count)) \
  RETURN(kExscan, ON_TEAM(name, T, sum_exscan, c->count))

// clang-format on
// NOLINTEND(bugprone-macro-parentheses)
