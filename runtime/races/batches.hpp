// Batches: operations that one PE starts with the same clock, and that complete together.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/races/clock.hpp"
#include "runtime/races/terms.hpp"

namespace farside::races {

/// Only its origin writes the plain words.
struct Batch {
  Kind kind() const { return static_cast<Kind>(peek(kind_word)); }

  BatchNumber number;
  BatchNumber earlier;  ///< The one before it, of the same context and target.
  BatchNumber fenced;   ///< The latest such one that a fence orders before it.
  std::uint64_t kind_word;
  std::uint64_t passed_by;  ///< The site at which its origin next synchronised.
  Stamps<3> completed;
  Stamps<1> buffers_freed;
};

/// A PE's latest batches, each followed by its clock. An older one counts as complete.
class Batches {
 public:
  static constexpr std::size_t kBytes = 8 << 20;

  Batches(std::byte* memory, std::size_t clock_size);

  /// Null if it is too old.
  Batch* find(BatchNumber number) const {
    Batch& batch = slot(number);
    return number != 0 && peek(batch.number) == number ? &batch : nullptr;
  }
  Clock clock_of(Batch& batch) const {
    return Clock({reinterpret_cast<Time*>(&batch + 1), clock_size_});
  }

  bool is_signalled(BatchNumber number) const {
    const Batch* batch = find(number);
    return batch && batch->kind() == Kind::signalled;
  }
  bool is_complete(BatchNumber number, Clock at) const;
  bool are_buffers_free(BatchNumber number, Clock at) const;

  /// For the origin.
  void open(BatchNumber number, Kind kind, BatchNumber earlier, BatchNumber fenced, Clock clock);

  /// Calls `visit` with `latest` and each earlier one that a fence orders, unless it is complete
  /// already. It stops if it comes to `done`.
  template <class Visit>
  void for_each_fenced(BatchNumber latest, BatchNumber done, Clock at, Visit visit) const {
    // What is fenced before a complete batch is complete too.
    for (BatchNumber known = 0; latest > known && latest != done;) {
      Batch* batch = find(latest);
      if (!batch) return;
      if (batch->completed.precede(at)) {
        known = std::max(known, peek(batch->fenced));
      } else if (is_fenced(batch->kind())) {
        visit(*batch);
      }
      latest = std::min(latest - 1, peek(batch->earlier));
    }
  }

 private:
  Batch& slot(BatchNumber number) const {
    return *reinterpret_cast<Batch*>(memory_ + (number & mask_) * stride_);
  }

  std::byte* memory_;
  std::size_t clock_size_;
  std::size_t stride_;
  std::size_t mask_;
};

}  // namespace farside::races
