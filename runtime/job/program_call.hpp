// One of the program's calls, kept for a report that may come much later.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "base/export.hpp"

namespace farside {

class FARSIDE_CORE_API ProgramCall {
 public:
  /// The one that this thread is in. `routine` is a constant.
  explicit ProgramCall(const char* routine);

  const char* routine() const { return routine_; }
  /// Such as "MPI_Isend at a.c:12". The first time, it takes milliseconds.
  std::string describe() const;

  auto operator<=>(const ProgramCall&) const = default;

 private:
  const char* routine_;
  std::uint16_t site_;
};

}  // namespace farside
