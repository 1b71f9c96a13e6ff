// Makes the lab's adapter pass for others. It lies between a program and libibverbs, and all
// traffic still goes through Soft-RoCE. Without these variables it changes nothing:
//
//   STAND_IN_ADAPTERS         Words such as mlx5_0:ib:200, each the lab's adapter under a name, a
//                             kind and a speed. The kinds are roce, ib, ib2 (another subnet), down,
//                             and astray, which is RoCE that reaches no other adapter.
//   STAND_IN_MAX_QP           The adapter's max_qp.
//   STAND_IN_MOST_PAIRS       More queue pairs than this in one process are refused.
//   STAND_IN_LACKS_SRQ
//   STAND_IN_LACKS_INLINE     As on Omni-Path, a queue pair is made, but granted none.
//   STAND_IN_SHALLOW_QUEUES   The same, with a send queue of 8.
//   STAND_IN_FAILED_LOOK_UPS  So many time out first, for each domain and each queue pair.
//   STAND_IN_LOST_DATAGRAMS   One in so many, at random.
//   STAND_IN_PAGES_ON_DEMAND  And it refuses to pin more than so many bytes at once.
//   STAND_IN_OLD_KERNEL       It does not copy pinned pages at a fork.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <vector>

namespace farside::test {

/// What the process has asked of the adapter. The lists are kept only while `is_listing`.
struct Seen {
  bool is_listing = false;
  std::vector<ibv_ah_attr> paths = {};
  std::vector<int> pkey_indexes = {};
  std::vector<ibv_send_wr> requests = {};  ///< On reliable connections.
  struct Registration {
    unsigned access;
    std::uint32_t remote_key;
  };
  std::vector<Registration> registrations = {};
  std::size_t sent_bytes = 0;
  int pairs = 0;  ///< That exist.
  int failed_look_ups = 0;
  int lost_datagrams = 0;
};

[[gnu::visibility("default")]] Seen& seen();

/// Until it is given null, each of this thread's posts on a reliable connection adds the number of
/// its requests.
[[gnu::visibility("default")]] void list_chains(std::vector<int>* lengths);

}  // namespace farside::test
