// The collective algorithms that need only messages. Each adds one rank's steps to a schedule, is
// right for any number of ranks, and takes O(log n) rounds unless it says otherwise. Buffers may be
// private, and operands are always combined in rank order.
#pragma once

#include <cstddef>
#include <span>

#include "base/export.hpp"
#include "runtime/collectives.hpp"
#include "runtime/schedule.hpp"

namespace farside::algorithms {

/// Dissemination.
FARSIDE_PRIVATE void barrier(Schedule& schedule);

/// A binomial tree.
FARSIDE_PRIVATE void broadcast(Schedule& schedule, void* dest, const void* source,
                               std::size_t bytes, int root);

/// Recursive doubling for short vectors; halving and then doubling for long ones.
FARSIDE_PRIVATE void reduce(Schedule& schedule, void* dest, const void* source, std::size_t count,
                            Reducer reducer);

/// Hillis and Steele's doubling.
FARSIDE_PRIVATE void scan(Schedule& schedule, void* dest, const void* source, std::size_t count,
                          Reducer reducer, Scan kind);

/// Bruck's dissemination. Rank r's part lies from offsets[r] to offsets[r + 1].
FARSIDE_PRIVATE void gather(Schedule& schedule, void* dest, const void* source,
                            std::span<const std::size_t> offsets);

/// Bruck's algorithm for short blocks; n - 1 rounds in pairs for long ones.
FARSIDE_PRIVATE void all_to_all(Schedule& schedule, void* dest, const void* source,
                                std::size_t block_bytes);

}  // namespace farside::algorithms
