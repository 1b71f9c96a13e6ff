// A queue of records from one PE to one other, in the reader's memory. Unlike the inbox it takes no
// atomic operation, and the writer never reads a line that the reader has just written.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/machine.hpp"
#include "memheap/segments.hpp"

namespace farside::shm {

/// All zeros is an empty pipe. A record is a word with its length, and its bytes; it starts on a
/// cache line, and runs on into the slack where the ring would wrap.
struct Pipe {
  static constexpr std::size_t kRingBytes = 128 << 10;
  static constexpr std::size_t kLargestRecord = 16 << 10;
  using Length = std::uint64_t;
  static constexpr std::size_t kMaxPayload = kLargestRecord - sizeof(Length);

  static std::size_t span_of(std::size_t bytes) {
    return round_up(sizeof(Length) + bytes, kCacheLineBytes);
  }
  std::atomic_ref<Length> length_at(std::uint64_t position) {
    return std::atomic_ref(*reinterpret_cast<Length*>(&ring[position % kRingBytes]));
  }
  std::byte* payload_at(std::uint64_t position) {
    return &ring[position % kRingBytes + sizeof(Length)];
  }

  /// A hint for any of the owner's threads. While another reads, it may look at a record's data.
  [[gnu::no_sanitize_thread]] bool may_have_record() const {
    return *reinterpret_cast<const volatile Length*>(&ring[position() % kRingBytes]) != 0;
  }
  std::uint64_t position() const { return read_position.load(std::memory_order_relaxed); }

  /// Gives the next record to `take`, if there is one. For one thread at a time.
  template <class Take>
  bool read(Take take) {
    const std::uint64_t at = position();
    const std::size_t bytes = length_at(at).load(std::memory_order_acquire);
    if (bytes == 0) return false;
    take(std::span<const std::byte>(payload_at(at), bytes));
    read_position.store(at + span_of(bytes), std::memory_order_release);
    return true;
  }

  alignas(kFalseSharingBytes) std::atomic<std::uint64_t> read_position;
  alignas(kFalseSharingBytes) std::array<std::byte, kRingBytes + kLargestRecord> ring;
};

/// A PE's pipes. A writer claims one, and the reader releases it when that writer has closed it.
struct PipeRack {
  static constexpr unsigned kPipes = 32;

  std::optional<unsigned> claim() {
    // Acquire pairs with the release below: the pipe is empty, and its position is final.
    for (std::uint32_t seen = claimed.load(std::memory_order_relaxed); ~seen != 0;) {
      if (claimed.compare_exchange_weak(seen, seen | (seen + 1), std::memory_order_acquire,
                                        std::memory_order_relaxed)) {
        return std::countr_one(seen);
      }
    }
    return std::nullopt;
  }
  void release(unsigned index) { claimed.fetch_and(~(1U << index), std::memory_order_release); }
  bool is_exhausted() const { return ~claimed.load(std::memory_order_relaxed) == 0; }

  std::atomic<std::uint32_t> claimed;  ///< A bit for each pipe.
  std::array<Pipe, kPipes> pipes;
};
static_assert(sizeof(PipeRack) <= control_area::kPipes.bytes);

class PipeWriter {
 public:
  PipeWriter() = default;
  explicit PipeWriter(Pipe& empty) : pipe_(&empty), position_(empty.position()) {}
  explicit operator bool() const { return pipe_ != nullptr; }

  /// Calls `fill` with the place for `bytes`, which is not 0, unless there is no room. Once
  /// the last record is there, the pipe may have another writer.
  template <class Fill>
  bool try_write(std::size_t bytes, Fill fill, bool is_last = false) {
    const std::uint64_t next = position_ + Pipe::span_of(bytes);
    if (next + kCacheLineBytes >= limit_) {
      // Acquire pairs with the release in `read`: the reader has finished with that much.
      limit_ = pipe_->read_position.load(std::memory_order_acquire) + Pipe::kRingBytes;
      if (next + kCacheLineBytes >= limit_) return false;
    }
    // The reader must find no old bytes where the next length will be.
    if (next != cleared_) pipe_->length_at(next).store(0, std::memory_order_relaxed);
    fill(pipe_->payload_at(position_));
    // Release pairs with the acquire in `read`.
    pipe_->length_at(position_).store(bytes, std::memory_order_release);
    if (is_last) return *this = {}, true;
    position_ = next;
    // Clearing ahead spares a short record the wait for a second line.
    cleared_ = next + kCacheLineBytes;
    pipe_->length_at(cleared_).store(0, std::memory_order_relaxed);
    prefetch_until(cleared_ + Pipe::span_of(bytes) + kPrefetchedBytes);
    return true;
  }

 private:
  /// Beyond another record like the last.
  static constexpr std::size_t kPrefetchedBytes = 8 * kCacheLineBytes;

  /// The reader has the ring's lines from the last lap. Stores take them back one after another,
  /// and prefetches all at once.
  void prefetch_until(std::uint64_t end) {
    std::uint64_t at = std::max(prefetched_, cleared_ + kCacheLineBytes);
    for (end = std::min(end, limit_); at < end; at += kCacheLineBytes) {
      const std::byte& line = pipe_->ring[at % Pipe::kRingBytes];
#ifdef __x86_64__
      asm volatile("prefetchw %0" : : "m"(line));  // The builtin would need -mprfchw.
#else
      __builtin_prefetch(&line, 1);
#endif
    }
    prefetched_ = at;
  }

  Pipe* pipe_ = nullptr;
  std::uint64_t position_ = 0;
  std::uint64_t limit_ = 0;
  std::uint64_t cleared_ = 0;
  std::uint64_t prefetched_ = 0;
};

}  // namespace farside::shm
