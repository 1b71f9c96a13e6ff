// What one channel knows about one peer.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <vector>

#include "transport/net/errands.hpp"
#include "transport/net/lane.hpp"

namespace farside::net {

/// Counts a route's questions from 1. They are answered in order.
using Question = std::uint64_t;

/// A peer has two paths: direct requests, which its device does, and errands, which its processor
/// does. A fence on the link puts an errand after a direct request. Only an answer puts a direct
/// request after an errand.
struct Route : Pinned {
  struct RemoteRegion {
    SymmetricAddress first;
    std::size_t bytes;
    RemoteAddress start;
  };
  /// Where an answer goes.
  struct Awaited {
    void* dest = nullptr;
    Strided shape = {};
  };
  static constexpr std::size_t kMostQuestions = 32;

  explicit Route(Link& to_peer) : link(to_peer) {}

  bool is_settled() const {
    return !has_unflushed_writes && link.has_finished(last_direct) && answered >= owed;
  }

  Link& link;
  std::uint64_t fences_seen = 0;
  bool is_listed_unsettled = false;
  bool is_listed_open = false;

  // Direct requests.
  std::vector<RemoteRegion> regions;
  Ticket last_direct = 0;  ///< That a flush must see completed.
  bool has_unflushed_writes = false;
  RemoteAddress last_written;
  std::uint64_t last_atomic_value = 0;  ///< The first guess of a compare-swap loop.

  // Errands.
  Question asked = 0;
  Question answered = 0;
  Question owed = 0;   ///< Its answer shows that all errands so far are done.
  Question ahead = 0;  ///< No direct request may start before its answer.
  Ticket last_question = 0;
  std::array<Awaited, kMostQuestions> awaited;
  ErrandBatch batch;

  // The run of small updates that the program is making.
  unsigned run_length = 0;
  std::uint64_t run_polls = 0;
  std::chrono::steady_clock::time_point run_time;
};

}  // namespace farside::net
