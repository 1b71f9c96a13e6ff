// One port of one verbs adapter: choosing it, opening it, and addressing peers through it.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <memory>
#include <string>

#include "base/settings.hpp"

namespace farside::verbs {

struct Release {
  void operator()(ibv_device** list) const { ::ibv_free_device_list(list); }
  void operator()(ibv_context* context) const { ::ibv_close_device(context); }
  void operator()(ibv_pd* domain) const { ::ibv_dealloc_pd(domain); }
  void operator()(ibv_comp_channel* channel) const { ::ibv_destroy_comp_channel(channel); }
  void operator()(ibv_cq* queue) const { ::ibv_destroy_cq(queue); }
  void operator()(ibv_srq* queue) const { ::ibv_destroy_srq(queue); }
  void operator()(ibv_qp* pair) const { ::ibv_destroy_qp(pair); }
  void operator()(ibv_ah* handle) const { ::ibv_destroy_ah(handle); }
};
template <class Object>
using Owned = std::unique_ptr<Object, Release>;

/// All that a peer needs to know about a port.
struct PortAddress {
  ibv_gid gid;
  std::uint16_t lid;
  std::uint8_t mtu;
  std::uint8_t max_reads;  ///< That it serves at once on one connection.
  std::uint32_t handshake_qp;
};

struct Adapter {
  /// The port that the settings name, or the nearest active one. Throws `Unusable`.
  static Adapter open(const Settings& settings);

  /// Such as "mlx5_0:1".
  std::string name() const;
  PortAddress address() const;
  ibv_ah_attr path_to(const PortAddress& peer) const;

  Owned<ibv_context> context;
  ibv_device_attr_ex limits{};
  ibv_port_attr port_state{};
  std::uint8_t port = 0;
  std::uint8_t gid_index = 0;
  ibv_gid gid{};
};

std::string list_adapters();

/// "cannot `attempt`", with the reason in `error` and its cure.
std::string describe_failure(const char* attempt, int error);

}  // namespace farside::verbs
