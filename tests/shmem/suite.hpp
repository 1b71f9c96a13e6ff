// What the multi-PE tests share. Every PE runs every test, with a barrier between tests, and the
// first failure on any PE ends the job. The tests rely on no more than the specification promises.
#pragma once

#include <gtest/gtest.h>
#include <shmem.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "tests/shmem/routines.h"
#include "tests/support/job.hpp"

namespace farside::test {

using ::Call;  // The runtime has one too.

int my_pe();
int n_pes();
int last_pe();
int next_pe();
int previous_pe();

/// Whether the job was started with SUITE_SHARES_MEMORY=1, which says that every PE maps the memory
/// of all others. Remote operations are then cheap, and shmem_ptr must work.
bool shares_memory();

/// Collective. Whether `condition` holds on every PE.
bool everywhere(bool condition);

enum class Place { kHeap, kGlobals, kTeam, kRegistered };
inline constexpr Place kPlaces[] = {Place::kHeap, Place::kGlobals, Place::kTeam,
                                    Place::kRegistered};
const char* name_of(Place place);

/// Symmetric memory, filled on all PEs before any goes on. Making and destroying it are barriers.
class Buffer {
 public:
  explicit Buffer(std::size_t size, Byte fill = 0, Place place = Place::kHeap);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  Byte* at(std::size_t offset = 0) const { return data_ + offset; }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }

 private:
  Byte* data_;
  std::size_t size_;
  Place place_;
  Bytes registered_;
};

/// A team split from the world, with the list of its members that the specification implies.
class Team {
 public:
  Team(int start, int stride, int size, int contexts = 0);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() { shmem_team_destroy(handle); }

  int size() const { return static_cast<int>(members.size()); }
  bool has_me() const { return rank >= 0; }

  shmem_team_t handle = SHMEM_TEAM_INVALID;
  std::vector<int> members;  ///< By their numbers in the world.
  int rank = -1;
};

struct Triplet {
  int start;
  int stride;
  int size;
};

/// Any valid triplet for a parent of `parent_size` PEs, with negative strides too.
Triplet random_triplet(Random& random, int parent_size);

/// A context that numbers the PEs backwards, which exposes a routine that ignores its context.
class BackwardContext {
 public:
  BackwardContext();
  ~BackwardContext() { shmem_ctx_destroy(ctx_); }

  /// Points `call` at the PE with the number `pe` in the world.
  void aim(Call& call, int pe) const;

  /// Collective. Completes all that any PE began here or on the default context.
  void barrier() const;

 private:
  Team team_;
  shmem_ctx_t ctx_ = SHMEM_CTX_INVALID;
};

/// A value of any of the API's types. It holds 64-bit integers exactly.
struct Number {
  long double real = 0;
  long double imaginary = 0;
  bool operator==(const Number&) const = default;
};
std::ostream& operator<<(std::ostream& stream, const Number& number);

/// Room for one value of any type.
struct alignas(16) Cell {
  Byte bytes[16] = {};
};

Number load(const Type& type, const void* from);
void store(const Type& type, void* to, const Number& number);
Cell cell_of(const Type& type, const Number& number);

/// `type` holds every integer whose magnitude has this many bits.
int exact_bits(const Type& type);

/// A whole number of up to `bits` bits, which may be negative or complex if `type` can be.
Number random_number(const Type& type, int bits, Random& random);

/// The model of kAnd, kOr, kXor, kMax, kMin, kSum and kProd, for results that `type` holds exactly.
Number combine(const Type& type, Operation operation, const Number& a, const Number& b);

/// One routine of the API, with the fields of the call that select it.
struct Case {
  const Routines* routines;
  Call call;

  const Type& type() const { return routines->type; }
  std::size_t run() const { return routines->call(&call); }
};
std::ostream& operator<<(std::ostream& stream, const Case& routine);

enum Forms : unsigned { kPlainForm = 0, kCtxForms = 1, kNbiForms = 2, kVectorForms = 4 };

/// These operations for every type and spelling of the family, in each mix of the `forms`.
std::vector<Case> cases_of(Family family, std::initializer_list<Operation> operations,
                           unsigned forms = kPlainForm);

}  // namespace farside::test
