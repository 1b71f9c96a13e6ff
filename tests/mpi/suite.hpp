// What the MPI tests share. Every rank runs every test, and none relies on a send being buffered.
// Errors are fatal unless a test says otherwise, so a call's return value needs no check.
#pragma once

#include <gtest/gtest.h>
#include <mpi.h>

#include <cstring>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tests/support/job.hpp"

namespace farside::test {

using Ints = std::vector<int>;
using Requests = std::vector<MPI_Request>;

/// Calls a function whose last parameter is its result, and returns that result.
template <class... Parameters, class... Arguments>
auto ask(int (*function)(Parameters...), Arguments&&... arguments) {
  using Last = std::tuple_element_t<sizeof...(Parameters) - 1, std::tuple<Parameters...>>;
  std::remove_pointer_t<Last> result;
  std::memset(&result, kUntouched, sizeof result);
  EXPECT_EQ(function(arguments..., &result), MPI_SUCCESS);
  return result;
}

/// Frees its handle, and checks that doing so clears it.
template <class Handle, int (*kFree)(Handle*)>
class Owned {
 public:
  Owned(Handle handle) : handle_(handle) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    const Handle before = handle_;
    kFree(&handle_);
    EXPECT_NE(handle_, before);
  }
  operator Handle() const { return handle_; }

 private:
  Handle handle_;
};
using Comm = Owned<MPI_Comm, MPI_Comm_free>;
using Datatype = Owned<MPI_Datatype, MPI_Type_free>;
using Group = Owned<MPI_Group, MPI_Group_free>;
using Info = Owned<MPI_Info, MPI_Info_free>;
using Op = Owned<MPI_Op, MPI_Op_free>;

int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);

// These speak of MPI_COMM_WORLD, seen as a ring.
int me();
int ranks();
int last();
int next();
int previous();
void barrier();

/// From `first` up to, but without, `end`.
Ints sequence(int first, int end, int step = 1);

/// The group's members, in its order, by their ranks in the world.
Ints members(MPI_Group group);
Ints members(MPI_Comm comm);

/// Collective. Joins the even ranks to the odd ones, so it needs two ranks.
MPI_Comm even_to_odd();

MPI_Datatype committed(MPI_Datatype type);
MPI_Status wait(MPI_Request request);
void wait_all(Requests& requests);

struct Envelope {
  int source;
  int tag;
  int bytes;
  bool operator==(const Envelope&) const = default;
};
std::ostream& operator<<(std::ostream& stream, const Envelope& envelope);
Envelope envelope_of(const MPI_Status& status);

/// While it lives, errors on the world, on MPI_COMM_SELF and on `window` are noted and returned.
class NotedErrors {
 public:
  explicit NotedErrors(MPI_Win window = MPI_WIN_NULL);
  ~NotedErrors();

  /// The class of `code`, which a handler must have been given, once, since the last call.
  int raised(int code) const;
};

/// Needs a NotedErrors that is named `errors`.
#define EXPECT_RAISES(error_class, call) EXPECT_EQ(errors.raised(call), error_class)

}  // namespace farside::test
