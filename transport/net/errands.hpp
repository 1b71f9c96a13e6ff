// Errands: the operations that a target's processor does, because the device lacks them or because
// many of them fit in one packet.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "base/machine.hpp"
#include "memheap/mpool.hpp"
#include "transport/net/wire.hpp"

namespace farside::net {

/// An errand as its sender has it.
struct Order {
  Errand errand = {};
  std::array<std::uint64_t, 2> words = {};
  std::size_t word_count = 0;
  const void* source = nullptr;  ///< Of a put.
  std::ptrdiff_t source_stride = 0;

  /// `shape` has at most `kMaxErrandData` bytes.
  static Order put(SymmetricAddress dest, const void* source, const Strided& shape);
  static Order get(SymmetricAddress source, const Strided& shape);
  static Order atomic(SymmetricAddress word, const AtomicRequest& request, bool fetches);

  std::size_t data_bytes() const {
    return errand.kind == Errand::Kind::put ? std::size_t{errand.block_bytes} * errand.blocks : 0;
  }
  std::size_t bytes() const { return sizeof errand + 8 * word_count + round_up(data_bytes(), 8); }
};

/// The errands of one packet.
class ErrandBatch {
 public:
  bool empty() const { return used_ == 0; }
  bool has_room_for(const Order& order) const { return used_ + order.bytes() <= bytes_.size(); }
  Bytes bytes() const { return {bytes_.data(), used_}; }

  void add(const Order& order);
  void clear() { used_ = 0; }

 private:
  std::size_t used_ = 0;
  std::array<std::byte, kMaxPayload> bytes_;
};

/// The target's side. Nothing from the wire is used before it is checked.
class ErrandRunner {
 public:
  class Regions {
   public:
    virtual RegionCard describe(SymmetricAddress address) = 0;

   protected:
    ~Regions() = default;
  };

  ErrandRunner(const Mpool& pool, Regions& regions) : pool_(pool), regions_(regions) {}

  /// Returns the answer, if the packet ends in a question. It lasts until the next call.
  std::optional<Bytes> run(Bytes errands);

 private:
  struct Blocks {
    std::byte* first;
    std::ptrdiff_t stride;
    std::size_t bytes;
  };

  Blocks find_blocks(const Errand& errand, PacketReader& reader) const;
  std::uint64_t run_atomic(const Errand& errand, PacketReader& reader) const;
  Bytes answer(const Errand& errand, PacketReader& reader);

  const Mpool& pool_;
  Regions& regions_;
  std::array<std::byte, kMaxPayload> answer_;
};

}  // namespace farside::net
