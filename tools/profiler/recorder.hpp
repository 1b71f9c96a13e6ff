// Counts a PE's calls, thread by thread, and leaves their record when the process exits.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

namespace farside::profiler {

/// Generated. A routine goes by its place here.
extern constinit const std::span<const char* const> routine_names;

struct Traffic {
  std::uint64_t bytes = 0;
  int pe = -1;  ///< In the whole job. A collective has none.
};

class Tally;

/// Begins as the program enters a routine. It does nothing while profiling is off.
class TimedCall {
 public:
  explicit TimedCall(std::size_t routine) noexcept;
  void end() const noexcept;
  void note(Traffic traffic) const noexcept;

 private:
  Tally* tally_;
  std::size_t routine_;
  std::chrono::steady_clock::time_point start_;
};

/// After each call that initializes an API. Without one, the process leaves no record.
void note_start(int pe, int pes) noexcept;

/// As shmem_pcontrol: off up to 0, and on above. Level 2 also saves the record so far.
void set_level(int level) noexcept;

}  // namespace farside::profiler
