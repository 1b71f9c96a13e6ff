// Identifiers that every PE can work out alike, without talking.
#pragma once

#include <cstdint>

namespace farside {

/// Mixes `value` into `seed` with the SplitMix64 finaliser.
constexpr std::uint64_t hash_of(std::uint64_t seed, std::uint64_t value) {
  std::uint64_t bits = (seed + 1) * 0x9e3779b97f4a7c15 + value;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

template <class... Rest>
constexpr std::uint64_t hash_of(std::uint64_t seed, std::uint64_t value, Rest... rest) {
  return hash_of(hash_of(seed, value), static_cast<std::uint64_t>(rest)...);
}

}  // namespace farside
