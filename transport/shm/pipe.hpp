// A queue of records from one PE to one other, in the reader's memory. Unlike the inbox it takes no
// atomic operation, and the writer never reads a line that the reader has just written.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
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

  alignas(kFalseSharingBytes) std::atomic<std::uint64_t> read_position;
  alignas(kFalseSharingBytes) std::array<std::byte, kRingBytes + kLargestRecord> ring;
};

/// A PE's pipes, which go to the first PEs that ask.
struct PipeRack {
  static constexpr std::uint32_t kPipes = 32;

  /// Null if all are taken.
  Pipe* claim() {
    // Relaxed: a pipe needs no setting up.
    const std::uint32_t index = claims.fetch_add(1, std::memory_order_relaxed);
    return index < kPipes ? &pipes[index] : nullptr;
  }
  std::uint32_t claimed() const { return std::min(claims.load(std::memory_order_relaxed), kPipes); }

  std::atomic<std::uint32_t> claims;
  std::array<Pipe, kPipes> pipes;
};
static_assert(sizeof(PipeRack) <= control_area::kPipes.bytes);

class PipeWriter {
 public:
  explicit PipeWriter(Pipe* pipe = nullptr) : pipe_(pipe) {}
  explicit operator bool() const { return pipe_ != nullptr; }

  /// Calls `fill` with the place for `bytes`, which is not 0, unless there is no room.
  template <class Fill>
  bool try_write(std::size_t bytes, Fill fill) {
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
    position_ = next;
    // Clearing ahead spares a short record the wait for a second line.
    cleared_ = next + kCacheLineBytes;
    pipe_->length_at(cleared_).store(0, std::memory_order_relaxed);
    return true;
  }

 private:
  Pipe* pipe_;
  std::uint64_t position_ = 0;
  std::uint64_t limit_ = 0;
  std::uint64_t cleared_ = 0;
};

class PipeReader {
 public:
  /// Gives the next record to `take`, if there is one.
  template <class Take>
  bool read(Pipe& pipe, Take take) {
    const std::size_t bytes = pipe.length_at(position_).load(std::memory_order_acquire);
    if (bytes == 0) return false;
    take(std::span<const std::byte>(pipe.payload_at(position_), bytes));
    position_ += Pipe::span_of(bytes);
    pipe.read_position.store(position_, std::memory_order_release);
    return true;
  }

 private:
  std::uint64_t position_ = 0;
};

}  // namespace farside::shm
