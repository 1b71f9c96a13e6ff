// Random numbers that cost little beside the operation that they steer.
#pragma once

#include <stdint.h>

/// Knuth's MMIX generator. Only the high bits are good.
static inline uint64_t next_random(uint64_t random) {
  return random * 6364136223846793005U + 1442695040888963407U;
}
