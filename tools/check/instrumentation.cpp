// What a program calls once it is compiled with `oshcc --check`. The compilers instrument it as for
// ThreadSanitizer, and these take the place of that library.
#include <cstdint>
#include <cstring>

#include "runtime/races/watched.hpp"

using farside::races::Flagging;
using farside::races::Range;

#define HOOK extern "C" [[gnu::visibility("default")]]
#define CALLER reinterpret_cast<std::uintptr_t>(__builtin_return_address(0))

namespace {

[[gnu::always_inline]] inline void note_bytes(const void* address, std::size_t bytes, bool writes,
                                              std::uintptr_t caller) {
  if (bytes == 0) return;
  const Range range = Range::of(address, bytes);
  const bool is_short =
      range.first % farside::races::kGranuleBytes + bytes <= farside::races::kGranuleBytes;
  is_short ? note_access(range, writes, caller) : note_range(range, writes, caller);
}

[[gnu::always_inline]] inline void note(const volatile void* address, std::size_t bytes,
                                        Flagging flagging, std::uintptr_t caller) {
  const Range range = Range::of(const_cast<const void*>(address), bytes);
  if (farside::races::watch_at(range.first) != 0) note_flag(range, flagging, caller);
}

// The __sync form, unlike the __atomic ones, does 16 bytes without libatomic.
template <class Word>
Word load(const volatile Word* word) {
  if constexpr (sizeof(Word) == 16) {
    return __sync_val_compare_and_swap(const_cast<Word*>(word), 0, 0);
  } else {
    return __atomic_load_n(word, __ATOMIC_SEQ_CST);
  }
}

template <class Word>
Word exchange_if(volatile Word* word, Word expected, Word value, std::uintptr_t caller) {
  note(word, sizeof(Word), Flagging::atomic_update, caller);
  return __sync_val_compare_and_swap(word, expected, value);
}

template <class Word, class Result>
Word update(volatile Word* word, std::uintptr_t caller, Result result_from) {
  note(word, sizeof(Word), Flagging::atomic_update, caller);
  for (;;) {
    const Word old = load(word);
    if (__sync_bool_compare_and_swap(word, old, static_cast<Word>(result_from(old)))) return old;
  }
}

}  // namespace

HOOK void __tsan_init() { farside::races::note_instrumented(); }
HOOK void __tsan_func_entry(void* /*caller*/) {}
HOOK void __tsan_func_exit() {}
HOOK void __tsan_ignore_thread_begin() { farside::races::begin_ignoring(); }
HOOK void __tsan_ignore_thread_end() { farside::races::end_ignoring(); }

// ---- Loads and stores ----

#define ACCESSES(prefix, bytes)                                          \
  HOOK void __tsan_##prefix##read##bytes(const void* address) {          \
    note_access(Range::of(address, bytes), false, CALLER);               \
  }                                                                      \
  HOOK void __tsan_##prefix##write##bytes(void* address) {               \
    note_access(Range::of(address, bytes), true, CALLER);                \
  }                                                                      \
  HOOK void __tsan_##prefix##volatile_read##bytes(const void* address) { \
    note(address, bytes, Flagging::poll, CALLER);                        \
  }                                                                      \
  HOOK void __tsan_##prefix##volatile_write##bytes(void* address) {      \
    note(address, bytes, Flagging::volatile_store, CALLER);              \
  }
#define ANY_ALIGNMENT(bytes) ACCESSES(, bytes) ACCESSES(unaligned_, bytes)

ACCESSES(, 1)
ANY_ALIGNMENT(2)
ANY_ALIGNMENT(4)
ANY_ALIGNMENT(8)
ANY_ALIGNMENT(16)

HOOK void __tsan_read_range(const void* address, std::size_t bytes) {
  note_bytes(address, bytes, false, CALLER);
}
HOOK void __tsan_write_range(void* address, std::size_t bytes) {
  note_bytes(address, bytes, true, CALLER);
}
HOOK void __tsan_vptr_read(void** address) { note_bytes(address, sizeof *address, false, CALLER); }
HOOK void __tsan_vptr_update(void** address, void* /*table*/) {
  note_bytes(address, sizeof *address, true, CALLER);
}

// ---- Copies. Newer compilers call the __tsan names, and the linker gives older ones the rest.
// ----

#define COPY(name)                                                     \
  HOOK void* name(void* dest, const void* source, std::size_t bytes) { \
    note_bytes(source, bytes, false, CALLER);                          \
    note_bytes(dest, bytes, true, CALLER);                             \
    return std::memmove(dest, source, bytes);                          \
  }
#define FILL(name)                                            \
  HOOK void* name(void* dest, int value, std::size_t bytes) { \
    note_bytes(dest, bytes, true, CALLER);                    \
    return std::memset(dest, value, bytes);                   \
  }

COPY(__tsan_memcpy)
COPY(__tsan_memmove)
FILL(__tsan_memset)
#ifdef FARSIDE_WRAPS_COPIES
COPY(__wrap_memcpy)
COPY(__wrap_memmove)
FILL(__wrap_memset)
#endif

// ---- Atomics, which the hooks must also carry out. No order is stronger than the one used. ----

#define UPDATE(bits, Word, name, result)                                                     \
  HOOK Word __tsan_atomic##bits##_##name(volatile Word* word, Word operand, int /*order*/) { \
    return update(word, CALLER, [&]([[maybe_unused]] Word old) { return result; });          \
  }
#define EXCHANGE(bits, Word, strength)                                                      \
  HOOK int __tsan_atomic##bits##_compare_exchange_##strength(                               \
      volatile Word* word, Word* expected, Word value, int /*order*/, int /*on_failure*/) { \
    const Word wanted = *expected;                                                          \
    return (*expected = exchange_if(word, wanted, value, CALLER)) == wanted;                \
  }
#define ATOMICS(bits, Word)                                                                \
  HOOK Word __tsan_atomic##bits##_load(const volatile Word* word, int /*order*/) {         \
    note(word, sizeof(Word), Flagging::poll, CALLER);                                      \
    return load(word);                                                                     \
  }                                                                                        \
  HOOK void __tsan_atomic##bits##_store(volatile Word* word, Word value, int /*order*/) {  \
    update(word, CALLER, [&](Word /*old*/) { return value; });                             \
  }                                                                                        \
  HOOK Word __tsan_atomic##bits##_compare_exchange_val(                                    \
      volatile Word* word, Word expected, Word value, int /*order*/, int /*on_failure*/) { \
    return exchange_if(word, expected, value, CALLER);                                     \
  }                                                                                        \
  EXCHANGE(bits, Word, strong)                                                             \
  EXCHANGE(bits, Word, weak)                                                               \
  UPDATE(bits, Word, exchange, operand)                                                    \
  UPDATE(bits, Word, fetch_add, old + operand)                                             \
  UPDATE(bits, Word, fetch_sub, old - operand)                                             \
  UPDATE(bits, Word, fetch_and, (old & operand))                                           \
  UPDATE(bits, Word, fetch_or, old | operand)                                              \
  UPDATE(bits, Word, fetch_xor, old ^ operand)                                             \
  UPDATE(bits, Word, fetch_nand, ~(old & operand))

ATOMICS(8, std::uint8_t)
ATOMICS(16, std::uint16_t)
ATOMICS(32, std::uint32_t)
ATOMICS(64, std::uint64_t)
ATOMICS(128, __uint128_t)

HOOK void __tsan_atomic_thread_fence(int /*order*/) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
HOOK void __tsan_atomic_signal_fence(int /*order*/) {}
