#include "runtime/collectives/pe_list.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

namespace farside {

PeList::PeList(std::vector<int> pes)
    : start_(pes.empty() ? 0 : pes[0]),
      stride_(pes.size() > 1 ? pes[1] - pes[0] : 1),
      size_(static_cast<int>(pes.size())) {
  const auto uneven = [this](int pe, int next) { return next - pe != stride_; };
  if (std::adjacent_find(pes.begin(), pes.end(), uneven) == pes.end()) return;
  listed_ = std::move(pes);
  ranks_by_pe_.resize(listed_.size());
  std::iota(ranks_by_pe_.begin(), ranks_by_pe_.end(), 0);
  std::ranges::sort(ranks_by_pe_, {}, [this](int rank) { return (*this)[rank]; });
}

std::optional<int> PeList::rank_of(int pe) const {
  std::int64_t rank = -1;
  if (!listed_.empty()) {
    const auto pe_of = [this](int candidate) { return (*this)[candidate]; };
    const auto found = std::ranges::lower_bound(ranks_by_pe_, pe, {}, pe_of);
    if (found != ranks_by_pe_.end() && pe_of(*found) == pe) rank = *found;
  } else if (const std::int64_t distance = std::int64_t{pe} - start_; distance % stride_ == 0) {
    rank = distance / stride_;
  }
  if (rank < 0 || rank >= size_) return std::nullopt;
  return static_cast<int>(rank);
}

std::optional<PeList> PeList::slice(int start, int stride, int size) const {
  const std::int64_t last = start + std::int64_t{stride} * (std::int64_t{size} - 1);
  if (size < 1 || start < 0 || start >= size_ || last < 0 || last >= size_) return std::nullopt;
  if (size == 1) return PeList((*this)[start], 1, 1);
  if (stride == 0) return std::nullopt;
  if (listed_.empty()) return PeList((*this)[start], stride * stride_, size);

  std::vector<int> pes;
  pes.reserve(static_cast<std::size_t>(size));
  for (int i = 0; i < size; ++i) pes.push_back((*this)[start + i * stride]);
  return PeList(std::move(pes));
}

PeList PeList::with_color(const std::vector<ColorAndKey>& choices, int color) const {
  const auto choice_of = [&](int rank) { return choices[static_cast<std::size_t>(rank)]; };
  std::vector<int> chosen;
  for (int rank = 0; rank < size_; ++rank) {
    if (choice_of(rank).color == color) chosen.push_back(rank);
  }
  std::ranges::stable_sort(chosen, {}, [&](int rank) { return choice_of(rank).key; });
  for (int& entry : chosen) entry = (*this)[entry];
  return PeList(std::move(chosen));
}

}  // namespace farside
