// Waiting for, testing, cancelling and freeing requests.
#pragma once

#include <span>
#include <string>

#include "mpi_compat/request/request.hpp"

namespace farside::mpi {

struct Manner {
  Patience patience;
  bool frees;
};
inline constexpr Manner kWait{Patience::wait, true};
inline constexpr Manner kTest{Patience::test, true};
inline constexpr Manner kPeek{Patience::test, false};

using Requests = std::span<MPI_Request>;

/// `kPeek` changes no handle, so its array may be constant.
inline Requests requests(Named<int> count, Named<const MPI_Request*> first) {
  count_of(count);
  return list(count, Named{const_cast<MPI_Request*>(first.value), first.name});
}

/// A loop of tests is a wait too, and may be one for a collective that can never end.
void note_failed_test(Job& job);

/// Drives progress until `is_done`, or once. Returns its last answer.
template <class Condition>
bool look(Patience patience, Condition is_done) {
  Job& job = running_job();
  if (patience == Patience::wait) {
    wait_for(job, is_done);
    return true;
  }
  if (is_done()) return true;
  note_failed_test(job);
  offer_processor(job);
  return is_done();
}

/// What a pending request waits for.
std::string describe(const Request& request);
std::string describe_sent(int pe, int tag);
/// Such as "a message from rank 1 with tag 7", and one that has come instead. It locks the stream.
std::string describe_wanted(const Envelope& wanted);

/// A collective's message has no tag that the program knows.
Error truncation_error(int source, std::optional<int> tag, Count room, Count lost_bytes);

/// Fails unless it is live.
Request& request_of(MPI_Request handle);

void complete_one(MPI_Request& handle, Manner manner, MPI_Status* status, int* flag = nullptr);
void complete_all(Requests handles, Manner manner, MPI_Status* statuses, int* flag = nullptr);
void complete_any(Requests handles, Manner manner, int& index, MPI_Status* status,
                  int* flag = nullptr);
void complete_some(Requests handles, Manner manner, int& count, int* indices, MPI_Status* statuses);

inline void finish(MPI_Request handle, MPI_Status* status) { complete_one(handle, kWait, status); }

void cancel(MPI_Request handle);
void free_request(MPI_Request& handle);

}  // namespace farside::mpi
