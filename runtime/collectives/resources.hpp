// What all the groups of a PE use.
#pragma once

#include <vector>

#include "runtime/collectives/board.hpp"
#include "runtime/collectives/call_log.hpp"
#include "runtime/collectives/schedule.hpp"
#include "runtime/collectives/scratch.hpp"
#include "runtime/messages/messenger.hpp"

namespace farside {

struct Resources : Pinned {
  Resources(int its_pe, int its_pes, const Settings& its_settings, const Mpool& its_pool,
            const shm::Node& its_node, Messenger& its_messenger, Progress& its_progress)
      : pe(its_pe),
        pes(its_pes),
        settings(its_settings),
        pool(its_pool),
        node(its_node),
        messenger(its_messenger),
        progress(its_progress),
        boards(pool.control()),
        logs(messenger, pe, pes) {}

  /// A node goes by the number of its first PE.
  int node_of(int other) const {
    return nodes.empty() ? 0 : nodes[static_cast<std::size_t>(other)];
  }

  Schedule schedule(std::uint64_t id, std::uint64_t seal, Progress* waiter) const {
    return {messenger.stream_of(id), pe, id, seal, waiter};
  }

  int pe;
  int pes;
  const Settings& settings;
  const Mpool& pool;
  const shm::Node& node;
  Messenger& messenger;
  Progress& progress;
  std::vector<int> nodes;  ///< Of every PE, if there are several.
  BoardShelf boards;
  Scratch scratch;
  CallLogs logs;
};

}  // namespace farside
