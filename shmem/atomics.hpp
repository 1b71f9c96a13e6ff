// Atomic memory operations. Types collapse to words of 2, 4 or 8 bytes at once.
#pragma once

#include <bit>
#include <type_traits>

#include "shmem/arguments.hpp"
#include "shmem/race_events.hpp"
#include "transport/atomic.hpp"

namespace farside::shmem {

/// Who asked for an atomic, and what they call its target.
struct Caller {
  Routine routine;
  const char* argument = "dest";
};

/// `fetched` is null, or takes the word's earlier value.
void atomic_slowly(const void* dest, const AtomicRequest& request, int pe, shmem_ctx_t ctx,
                   Caller caller, Operand operand, void* fetched, Buffer buffer) noexcept;

template <AtomicOp Op, class T>
AtomicRequest request_for(T operand, T expected) {
  return {Op, sizeof(T), std::bit_cast<WordFor<T>>(operand), std::bit_cast<WordFor<T>>(expected)};
}

template <AtomicOp Op, class T>
[[gnu::always_inline]] inline T apply(std::byte* mapped, T operand, T expected) {
  return std::bit_cast<T>(apply_atomic(Op, mapped, std::bit_cast<WordFor<T>>(operand),
                                       std::bit_cast<WordFor<T>>(expected)));
}

template <class T>
[[gnu::always_inline]] inline std::byte* find_word(const T* word, int pe, shmem_ctx_t ctx) {
  return direct_map.find_word(word, job_pe(ctx, pe), sizeof(T));
}

template <AtomicOp Op, class T>
[[gnu::noinline]] void update_slowly(T* dest, T operand, int pe, shmem_ctx_t ctx,
                                     Caller caller) noexcept {
  atomic_slowly(dest, request_for<Op>(operand, T{}), pe, ctx, caller, operand_of<T>(), nullptr,
                Buffer::on_return);
}

/// An atomic that fetches nothing.
template <AtomicOp Op, class T>
[[gnu::always_inline]] inline void update(T* dest, std::type_identity_t<T> operand, int pe,
                                          shmem_ctx_t ctx, Caller caller) noexcept {
  if (std::byte* mapped = find_word(dest, pe, ctx)) [[likely]] {
    apply<Op>(mapped, operand, T{});
    return;
  }
  update_slowly<Op>(dest, operand, pe, ctx, caller);
}

constexpr Caller fetcher(AtomicOp op, Routine routine) {
  return {routine, op == AtomicOp::fetch ? "source" : "dest"};
}

template <AtomicOp Op, class T>
[[gnu::noinline]] T fetch_slowly(const T* dest, T operand, int pe, shmem_ctx_t ctx, Routine routine,
                                 T expected) noexcept {
  T before{};
  atomic_slowly(dest, request_for<Op>(operand, expected), pe, ctx, fetcher(Op, routine),
                operand_of<T>(), &before, Buffer::on_return);
  return before;
}

/// Returns `value`, which the program has just read. If it read the same last time, it is
/// probably polling, and the update that it waits for may need this PE to make progress.
std::uint64_t note_polled(std::uint64_t value, Routine routine) noexcept;

/// Returns the word's earlier value.
template <AtomicOp Op, class T>
[[gnu::always_inline]] inline T fetch_and(const T* dest, std::type_identity_t<T> operand, int pe,
                                          shmem_ctx_t ctx, Routine routine,
                                          std::type_identity_t<T> expected = {}) noexcept {
  if (std::byte* mapped = find_word(dest, pe, ctx)) [[likely]] {
    const T before = apply<Op>(mapped, operand, expected);
    // Only a fetch of this PE's own word, in a job with a network, may be waiting for it to poll.
    if (Op != AtomicOp::fetch || static_cast<const void*>(mapped) != dest ||
        direct_map.is_open(FARSIDE_DIRECT_ORDERING)) [[likely]] {
      return before;
    }
    return std::bit_cast<T>(
        static_cast<WordFor<T>>(note_polled(std::bit_cast<WordFor<T>>(before), routine)));
  }
  return fetch_slowly<Op>(dest, operand, pe, ctx, routine, expected);
}

/// `fetched` holds the word's earlier value after the next quiet.
template <AtomicOp Op, class T>
[[gnu::noinline]] void fetch_later_and(T* fetched, const T* dest, std::type_identity_t<T> operand,
                                       int pe, shmem_ctx_t ctx, Routine routine,
                                       std::type_identity_t<T> expected = {}) noexcept {
  if (std::byte* mapped = find_word(dest, pe, ctx)) [[likely]] {
    *fetched = apply<Op>(mapped, operand, expected);
    return;
  }
  atomic_slowly(dest, request_for<Op>(operand, expected), pe, ctx, fetcher(Op, routine),
                operand_of<T>(), fetched, Buffer::after_flush);
}

}  // namespace farside::shmem
