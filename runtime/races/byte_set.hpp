// Some bytes of one block of memory. A block is the unit in which accesses are remembered.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "runtime/races/clock.hpp"
#include "runtime/races/range.hpp"

namespace farside::races {

inline constexpr std::size_t kBlockBytes = 1024;

class ByteSet {
 public:
  static constexpr std::size_t kWordBits = 64;

  /// The bytes from `first` up to `end`.
  static ByteSet between(std::size_t first, std::size_t end) {
    ByteSet set;
    while (first < end) {
      const std::size_t count = std::min(end - first, kWordBits - first % kWordBits);
      set.add_within_word(first, count);
      first += count;
    }
    return set;
  }

  /// The part of `range` that lies in the block.
  static ByteSet of(std::uint64_t block, Range range) {
    const std::uintptr_t start = block * kBlockBytes;
    const auto within = [&](std::uintptr_t address) {
      return std::clamp(address, start, start + kBlockBytes) - start;
    };
    return between(within(range.first), within(range.first + range.bytes));
  }

  /// Another thread may take a `snapshot` meanwhile.
  void add_within_word(std::size_t first, std::size_t count) {
    std::uint64_t& word = words_[first / kWordBits];
    poke(word, peek(word) | ~std::uint64_t{0} >> (kWordBits - count) << first % kWordBits);
  }
  ByteSet snapshot() const {
    return made_by([&](std::size_t i) { return peek(words_[i]); });
  }

  ByteSet operator|(const ByteSet& other) const {
    return made_by([&](std::size_t i) { return words_[i] | other.words_[i]; });
  }
  ByteSet operator&(const ByteSet& other) const {
    return made_by([&](std::size_t i) { return words_[i] & other.words_[i]; });
  }
  ByteSet operator-(const ByteSet& other) const {
    return made_by([&](std::size_t i) { return words_[i] & ~other.words_[i]; });
  }

  bool overlaps(const ByteSet& other) const {
    std::uint64_t common = 0;
    for (std::size_t i = 0; i < words_.size(); ++i) common |= words_[i] & other.words_[i];
    return common != 0;
  }
  bool is_empty() const { return !overlaps(*this); }
  bool contains(std::size_t byte) const {
    return byte < kBlockBytes && (words_[byte / kWordBits] >> byte % kWordBits & 1) != 0;
  }

  struct Run {
    std::size_t first = 0;
    std::size_t count = 0;
  };
  /// The set is not empty.
  Run first_run() const {
    Run run;
    while (!contains(run.first)) ++run.first;
    while (contains(run.first + run.count)) ++run.count;
    return run;
  }

 private:
  template <class Word>
  static ByteSet made_by(Word word) {
    ByteSet set;
    for (std::size_t i = 0; i < set.words_.size(); ++i) set.words_[i] = word(i);
    return set;
  }

  std::array<std::uint64_t, kBlockBytes / kWordBits> words_{};
};

/// Bytes of one PE's memory. `block` is that PE's own address of them, divided by `kBlockBytes`.
struct Piece {
  int pe;
  std::uint64_t block;
  ByteSet bytes;
};

template <class Visit>
void for_each_piece(int pe, Range range, Visit visit) {
  auto [address, bytes] = range;
  while (bytes > 0) {
    const std::size_t first = address % kBlockBytes;
    const std::size_t count = std::min(bytes, kBlockBytes - first);
    visit(Piece{pe, address / kBlockBytes, ByteSet::between(first, first + count)});
    address += count;
    bytes -= count;
  }
}

}  // namespace farside::races
