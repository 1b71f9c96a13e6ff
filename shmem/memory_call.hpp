// What the calls that change symmetric memory share, whether the heap's or a team's.
#pragma once

#include <cstddef>
#include <string>

#include "base/diagnostics.hpp"
#include "shmem/ordering.hpp"

namespace farside::shmem {

inline bool is_checked(const Library& state) {
  return state.job().settings().check != CheckLevel::off;
}

/// Without the check, a wrong pointer draws only a warning.
inline void report_wrong_pointer(Routine routine, const std::string& mistake) {
  if (is_checked(library(routine))) fatal(routine, "%s", mistake.c_str());
  warn(routine, "%s", mistake.c_str());
}

/// It starts with a quiet, and all members must agree on its arguments.
class MemoryCall {
 public:
  MemoryCall(Library& state, Group& members, const Call& call)
      : state_(state), meeting_(quieted(call.routine, members), call) {}

  /// Without the check, the arguments may differ. The members stay alike if all take this instead.
  std::size_t common(ReduceOp op, std::size_t argument) const {
    return is_checked(state_) ? argument : meeting_->reduced(op, argument);
  }

  void barrier() const {
    barrier_around([] {});
  }
  /// See `Group::sync_around`.
  template <class Work>
  void barrier_around(Work work) const {
    meeting_->sync_around(work);
    farside_complete_stores();
  }

 protected:
  Library& state_;

 private:
  Group& quieted(Routine routine, Group& members) const {
    state_.default_context().flush(routine);
    return members;
  }

  BlockingCall meeting_;
};

}  // namespace farside::shmem
