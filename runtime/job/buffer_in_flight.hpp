// A buffer that belongs to a request, which check=full keeps the program from using.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "runtime/job/program_call.hpp"
#include "runtime/races/range.hpp"
#include "runtime/races/terms.hpp"
#include "runtime/races/use.hpp"

namespace farside {

/// The race detector finds the accesses that it sees, and a digest any other change of a source.
class FARSIDE_CORE_API BufferInFlight {
 public:
  /// Visits the buffer's ranges. It is kept until the operation is complete.
  using Layout = std::function<void(races::RangeVisitor)>;

  void begin(Layout layout, std::size_t bytes, races::Use use);
  /// The operation, which `call` has started, is complete. Ends the job if its source has changed.
  /// `noun` is the API's word for a source.
  void complete(const ProgramCall& call, const char* noun);
  /// The same, with no look at the source. Several threads may call it at once.
  void release();

 private:
  std::atomic<races::BatchNumber> batch_ = 0;
  Layout source_;
  std::size_t bytes_ = 0;
  std::optional<std::uint64_t> digest_;
};

}  // namespace farside
