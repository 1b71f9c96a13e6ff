// Every routine that comes in many types, behind one signature, so that one checker without
// templates serves all types and all three spellings: by name, C11 generic and C++ overload.
#pragma once

#include <shmemx.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum Kind { kSigned, kUnsigned, kReal, kComplex };

struct Type {
  const char* name;
  size_t size;
  enum Kind kind;
};

/// Operations that exist for the same list of types.
enum Family {
  kContiguous,
  kStrided,
  kScalar,
  kExtendedAtomics,
  kStandardAtomics,
  kBitwiseAtomics,
  kWaitsOnOne,
  kWaitsOnMany,
  kWaitsForChange,
  kExchanges,
  kBitwiseReductions,
  kOrderReductions,
  kArithmeticReductions,
  kScans
};

// clang-format off
#define OPERATIONS(X) \
  X(Put) X(Get) X(PutSignal) X(Iput) X(Iget) X(Ibput) X(Ibget) X(P) X(G) X(GFromConst) \
  X(Fetch) X(FetchFromConst) X(Set) X(Swap) X(CompareSwap) X(FetchInc) X(Inc) X(FetchAdd) X(Add) \
  X(FetchAnd) X(And) X(FetchOr) X(Or) X(FetchXor) X(Xor) \
  X(Wait) X(WaitUntil) X(WaitAll) X(WaitAny) X(WaitSome) X(Test) X(TestAll) X(TestAny) X(TestSome) \
  X(Broadcast) X(Collect) X(Fcollect) X(Alltoall) X(Alltoalls) \
  X(Max) X(Min) X(Sum) X(Prod) X(Inscan) X(Exscan)
// clang-format on

#define ENUMERATOR(name) k##name,
enum Operation { OPERATIONS(ENUMERATOR) };
#undef ENUMERATOR

/// The arguments of any routine. Those of the routine's own type are passed by address.
struct Call {
  enum Operation operation;
  bool with_ctx;
  bool nbi;
  bool vector;
  shmem_ctx_t ctx;
  shmem_team_t team;
  shmemx_req_h* request;  ///< For a collective with `nbi`.
  void* dest;             ///< Also the word of an atomic and the variables of a wait.
  const void* source;
  const void* value;
  const void* cond;
  void* fetched;
  size_t count;
  size_t block;
  ptrdiff_t dst;
  ptrdiff_t sst;
  int pe;  ///< Also the root of a broadcast.
  uint64_t* sig_addr;
  uint64_t signal;
  int sig_op;
  int cmp;
  const int* status;
  size_t* indices;
  int start;
  int log_stride;
  int size;
  void* work;
  long* sync;
};

/// One family for one type in one spelling.
struct Routines {
  enum Family family;
  bool legacy;  ///< The deprecated form: an active set for a team, and no context or nbi.
  const char* spelling;
  struct Type type;
  size_t (*call)(const struct Call*);  ///< Returns the routine's status, index or count, or else 0.
};

// Each table ends with a row whose `call` is null.
extern const struct Routines named_routines[];
extern const struct Routines generic_routines[];
extern const struct Routines overloaded_routines[];

/// Reads `*source` at `pe` in C code whose variables have the names of <complex.h>'s macros.
long get_beside_complex_names(const long* source, int pe);

// The generics that choose by the number of arguments alone.

/// Sets the first two words to 5 and 6, and adds 7 and 8 to the others; every second one on `ctx`.
void signal_generically(shmem_ctx_t ctx, uint64_t words[4], int pe);
int sync_team_generically(shmem_team_t team);
void sync_set_generically(int start, int log_stride, int size, long* sync);

#ifdef __cplusplus
}
#endif
