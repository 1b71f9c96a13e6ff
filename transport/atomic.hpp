// The atomic operations, and their meaning on memory that this process can reach.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>

namespace farside {

enum class AtomicOp : std::uint8_t {
  fetch,
  set,
  swap,
  compare_swap,
  add,
  bit_and,
  bit_or,
  bit_xor
};

/// An operation on a word of 2, 4 or 8 bytes, whose values lie in the low bits.
struct AtomicRequest {
  AtomicOp op;
  std::uint8_t width;
  std::uint64_t operand;
  std::uint64_t expected;
};

/// Returns the word's earlier value; `set` returns 0.
/// Acquire and release pair with each other, because programs build their own locks from these.
template <class Word>
[[gnu::always_inline]] inline Word apply_atomic(AtomicOp op, void* address, Word operand,
                                                Word expected) {
  const std::atomic_ref<Word> word(*static_cast<Word*>(address));
  constexpr auto kOrder = std::memory_order_acq_rel;
  switch (op) {
    case AtomicOp::fetch: return word.load(std::memory_order_acquire);
    case AtomicOp::set: word.store(operand, std::memory_order_release); return 0;
    case AtomicOp::swap: return word.exchange(operand, kOrder);
    case AtomicOp::compare_swap:
      word.compare_exchange_strong(expected, operand, kOrder);
      return expected;
    case AtomicOp::add: return word.fetch_add(operand, kOrder);
    case AtomicOp::bit_and: return word.fetch_and(operand, kOrder);
    case AtomicOp::bit_or: return word.fetch_or(operand, kOrder);
    case AtomicOp::bit_xor: return word.fetch_xor(operand, kOrder);
  }
  __builtin_unreachable();
}

inline std::uint64_t apply_atomic(const AtomicRequest& request, void* address) {
  const auto on = [&]<class Word>(Word operand) -> std::uint64_t {
    return apply_atomic(request.op, address, operand, static_cast<Word>(request.expected));
  };
  if (request.width == sizeof(std::uint64_t)) return on(request.operand);
  if (request.width == sizeof(std::uint32_t))
    return on(static_cast<std::uint32_t>(request.operand));
  return on(static_cast<std::uint16_t>(request.operand));
}

/// Stores the low `width` bytes of `value`.
inline void store_fetched(void* dest, std::uint64_t value, std::size_t width) {
  const auto store = [dest](auto word) { std::memcpy(dest, &word, sizeof word); };
  if (width == sizeof(std::uint64_t)) return store(value);
  if (width == sizeof(std::uint32_t)) return store(static_cast<std::uint32_t>(value));
  store(static_cast<std::uint16_t>(value));
}

/// Leaves the earlier value at `fetched`, unless that is null.
inline void apply_atomic(const AtomicRequest& request, void* address, void* fetched) {
  const std::uint64_t before = apply_atomic(request, address);
  if (fetched) store_fetched(fetched, before, request.width);
}

}  // namespace farside
