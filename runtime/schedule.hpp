// One PE's part in a collective, as a list of steps that can stop and resume.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/export.hpp"
#include "runtime/kernels.hpp"
#include "transport/transport.hpp"

namespace farside {

/// Streams of bytes to and from a group's ranks. Each call moves what it can without waiting, and
/// returns how much that was. A send never needs the receiver to be ready.
class Post {
 public:
  virtual std::size_t send(int rank, Bytes data) = 0;
  virtual std::size_t receive(int rank, std::span<std::byte> data) = 0;

 protected:
  ~Post() = default;
};

class FARSIDE_PRIVATE Schedule {
 public:
  Schedule(int rank, int size) : rank_(rank), size_(size) {}

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Memory that lasts as long as the schedule.
  std::byte* scratch(std::size_t bytes);

  // Each of these adds a step. Steps run strictly in order.
  void send(int rank, const void* data, std::size_t bytes);
  void receive(int rank, void* data, std::size_t bytes);
  void copy(void* dest, const void* source, std::size_t bytes);
  void zero(void* dest, std::size_t bytes);
  void combine(Reducer reducer, void* out, const void* left, const void* right, std::size_t count);

  /// Runs steps until one has to wait. Returns true when none is left.
  bool advance(Post& post);

 private:
  struct Step {
    enum class Kind : std::uint8_t { send, receive, copy, zero, combine } kind;
    std::size_t amount;  ///< Bytes still to move, or elements to combine.
    std::byte* out = nullptr;
    const std::byte* in = nullptr;
    int rank = 0;
    const void* right = nullptr;
    Reducer reducer = {};
  };

  static bool run(Step& step, Post& post);

  int rank_;
  int size_;
  std::vector<Step> steps_;
  std::size_t next_ = 0;
  std::vector<std::unique_ptr<std::byte[]>> scratch_;
};

}  // namespace farside
