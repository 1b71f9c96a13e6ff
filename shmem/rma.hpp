// Puts and gets. Each is a check and a copy when the peer is mapped. All else is out of line, and
// takes the program's arguments in their own order, so that reaching it is one jump.
#pragma once

#include <cstddef>

#include "shmem/arguments.hpp"
#include "transport/copy.hpp"

namespace farside::shmem {

[[gnu::noinline]] void put_slowly(void* dest, const void* source, std::size_t bytes, int pe,
                                  shmem_ctx_t ctx, Routine routine, Buffer buffer) noexcept;
[[gnu::noinline]] void get_slowly(void* dest, const void* source, std::size_t bytes, int pe,
                                  shmem_ctx_t ctx, Routine routine, Buffer buffer) noexcept;

/// `put_slowly`, for a caller that has looked in the teams' blocks itself.
[[gnu::noinline]] void resolve_and_put(void* dest, const void* source, std::size_t bytes, int pe,
                                       shmem_ctx_t ctx, Routine routine, Buffer buffer) noexcept;

/// The data is visible at `pe` after the next quiet.
template <Buffer When>
[[gnu::noinline]] void put(void* dest, const void* source, std::size_t bytes, int pe,
                           shmem_ctx_t ctx, Routine routine) noexcept {
  if (std::byte* mapped = direct_map.find(dest, job_pe(ctx, pe), bytes)) {
    return copy_bytes(mapped, source, bytes);
  }
  put_slowly(dest, source, bytes, pe, ctx, routine, When);
}

template <Buffer When>
[[gnu::noinline]] void get(void* dest, const void* source, std::size_t bytes, int pe,
                           shmem_ctx_t ctx, Routine routine) noexcept {
  if (const std::byte* mapped = direct_map.find(source, job_pe(ctx, pe), bytes)) {
    copy_bytes(dest, mapped, bytes);
    if constexpr (When == Buffer::on_return) farside_complete_loads();
    return;
  }
  get_slowly(dest, source, bytes, pe, ctx, routine, When);
}

template <class T>
[[gnu::noinline]] void put_value_slowly(T* dest, T value, int pe, shmem_ctx_t ctx,
                                        Routine routine) noexcept {
  if (std::byte* mapped = find_in_team_block(dest, job_pe(ctx, pe), sizeof value)) {
    *reinterpret_cast<volatile T*>(mapped) = value;
    return;
  }
  resolve_and_put(dest, &value, sizeof value, pe, ctx, routine, Buffer::on_return);
}

template <class T>
[[gnu::always_inline]] inline void put_value(T* dest, T value, int pe, shmem_ctx_t ctx,
                                             Routine routine) noexcept {
  if (std::byte* mapped = direct_map.find(dest, job_pe(ctx, pe))) [[likely]] {
    *reinterpret_cast<volatile T*>(mapped) = value;
    return;
  }
  put_value_slowly(dest, value, pe, ctx, routine);
}

template <class T>
[[gnu::noinline]] T get_value_slowly(const T* source, int pe, shmem_ctx_t ctx,
                                     Routine routine) noexcept {
  T value{};
  get_slowly(&value, source, sizeof value, pe, ctx, routine, Buffer::on_return);
  return value;
}

template <class T>
[[gnu::always_inline]] inline T get_value(const T* source, int pe, shmem_ctx_t ctx,
                                          Routine routine) noexcept {
  if (std::byte* mapped = direct_map.find(source, job_pe(ctx, pe))) [[likely]] {
    const T value = *reinterpret_cast<const volatile T*>(mapped);
    farside_complete_loads();
    return value;
  }
  return get_value_slowly(source, pe, ctx, routine);
}

/// A strided transfer as the program states it, in elements.
struct Blocks {
  std::size_t element_bytes;
  std::ptrdiff_t dest_stride;
  std::ptrdiff_t source_stride;
  std::size_t block_elements;
  std::size_t count;
};

void put_strided(void* dest, const void* source, const Blocks& blocks, int pe, shmem_ctx_t ctx,
                 Routine routine) noexcept;
void get_strided(void* dest, const void* source, const Blocks& blocks, int pe, shmem_ctx_t ctx,
                 Routine routine) noexcept;

struct Signal {
  std::uint64_t* address;
  std::uint64_t value;
  int op;
};

/// The signal is updated after the data has arrived.
void put_with_signal(void* dest, const void* source, std::size_t bytes, Signal signal, int pe,
                     shmem_ctx_t ctx, Routine routine, Buffer buffer) noexcept;

}  // namespace farside::shmem
