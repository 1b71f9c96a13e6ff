// Makes reliable connections on first use, by a greeting and a welcome on a datagram queue pair.
// That needs no IP address on InfiniBand, and opens no socket.
#pragma once

#include <cerrno>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "transport/device.hpp"
#include "transport/verbs/adapter.hpp"

namespace farside::verbs {

/// What every queue pair of a device is made from.
struct Resources {
  net::Host& host;
  Adapter adapter;
  Owned<ibv_pd> domain = {};
  Owned<ibv_comp_channel> channel = {};
  Owned<ibv_cq> arrivals = {};
  Owned<ibv_srq> receives = {};

  /// Takes what a verbs call has returned. Null ends the job.
  template <class Object>
  Owned<Object> own(Object* made, const char* attempt) const {
    if (!made) host.fail(describe_failure(attempt, errno));
    return Owned<Object>(made);
  }
  void check(int error, const char* attempt) const {
    if (error != 0) host.fail(describe_failure(attempt, error));
  }

  /// Null, with errno set, if the adapter cannot take that much inline.
  ibv_qp* try_make_pair(ibv_cq* completions, std::size_t depth, std::size_t max_inline) const;
};

inline ibv_sge entry_for(Span memory, MemoryKey key) {
  return {Span{}.offset_of(memory.base), static_cast<std::uint32_t>(memory.bytes),
          key ? static_cast<ibv_mr*>(key)->lkey : 0};
}

/// Every call is thread safe.
class Connector : Pinned {
 public:
  static constexpr std::size_t kReceives = 128;

  explicit Connector(const Resources& resources);

  const PortAddress& address() const { return address_; }

  /// Asks the peer for a partner for `pair`. Datagrams get lost, so call it again until `finish`.
  void greet(int pe, const PortAddress& peer, const ibv_qp& pair);

  /// Returns true once the welcome has come, and `pair` is ready.
  bool finish(int pe, const PortAddress& peer, ibv_qp& pair);

  /// Takes a completion from the arrivals, for the queue pair of `address`.
  void receive(const ibv_wc& completion);

 private:
  struct Datagram {
    net::Secret secret;
    PortAddress sender;
    std::int32_t pe;
    std::uint32_t caller_qp;
    std::uint32_t partner_qp;
    std::uint32_t is_welcome;
  };
  /// A datagram lands after room for a routing header.
  struct Slot {
    ibv_grh routing;
    Datagram datagram;
  };

  void post_receive(Slot& slot);
  void send(int pe, const PortAddress& peer, const Datagram& datagram);
  void welcome(const Datagram& greeting);
  void pair_up(int pe, const PortAddress& peer, ibv_qp& pair, std::uint32_t partner, int access);

  const Resources& resources_;
  const Region memory_;  ///< The slots, and one more to send from.
  Owned<ibv_cq> sent_;
  Owned<ibv_qp> pair_;
  PortAddress address_;
  std::mutex mutex_;
  std::map<std::uint32_t, std::uint32_t> partners_;  ///< Of this PE's pairs, once welcomed.
  std::map<std::pair<int, std::uint32_t>, Owned<ibv_qp>> accepted_;
};

}  // namespace farside::verbs
