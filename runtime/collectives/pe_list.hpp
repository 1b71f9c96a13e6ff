// An ordered set of the job's PEs. A position in it is a rank.
#pragma once

#include <optional>
#include <vector>

#include "base/export.hpp"

namespace farside {

/// What a member gives to a split by colour.
struct ColorAndKey {
  int color;
  int key;
};

/// Evenly spaced PEs take three numbers, however many they are. Others are listed.
class FARSIDE_CORE_API PeList {
 public:
  PeList() = default;
  PeList(int start, int stride, int size)
      : start_(start), stride_(size > 1 ? stride : 1), size_(size) {}
  explicit PeList(std::vector<int> pes);

  int size() const { return size_; }

  int operator[](int rank) const {
    return listed_.empty() ? start_ + rank * stride_ : listed_[static_cast<std::size_t>(rank)];
  }

  std::optional<int> rank_of(int pe) const;

  /// Ranks start, start + stride and so on. Nothing if one is out of range, or comes twice.
  std::optional<PeList> slice(int start, int stride, int size) const;

  /// Those that chose `color`, in the order of their keys and then of their ranks.
  PeList with_color(const std::vector<ColorAndKey>& choices, int color) const;

 private:
  int start_ = 0;
  int stride_ = 1;
  int size_ = 0;
  std::vector<int> listed_;
  std::vector<int> ranks_by_pe_;  ///< Of the listed PEs, for a binary search.
};

}  // namespace farside
