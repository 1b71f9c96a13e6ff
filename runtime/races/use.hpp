// What an access does to memory, and which two may not be concurrent.
#pragma once

#include <cstdint>

namespace farside::races {

struct Use {
  enum class Mode : std::uint8_t { read, write, atomic_read, atomic_update };
  enum class Number : std::uint8_t { any, signed_integer, unsigned_integer, real, other };

  /// It is atomic with every operation.
  static constexpr std::uint8_t kAnyOperation = 0;

  bool writes() const { return mode == Mode::write || mode == Mode::atomic_update; }
  bool is_atomic() const { return mode >= Mode::atomic_read; }

  bool has_type_of(const Use& other) const {
    return number == Number::any || other.number == Number::any ||
           (number == other.number && bytes == other.bytes && phase == other.phase);
  }
  bool has_operation_of(const Use& other) const {
    return operation == other.operation || operation == kAnyOperation ||
           other.operation == kAnyOperation;
  }

  bool operator==(const Use&) const = default;

  Mode mode;
  // The rest is an atomic's.
  Number number = Number::any;
  std::uint8_t bytes = 0;
  std::uint8_t operation = kAnyOperation;
  std::uint8_t domain = 0;  ///< Atomics of different ones exclude each other no more than puts do.
  std::uint8_t phase = 0;   ///< The address modulo `bytes`. The detector fills it in.
};

inline constexpr Use kRead{Use::Mode::read};
inline constexpr Use kWrite{Use::Mode::write};

}  // namespace farside::races
