// The verbs component: InfiniBand and RoCE, through libibverbs.
#include <fcntl.h>

#include <array>
#include <optional>

#include "transport/verbs/queue.hpp"

namespace farside::verbs {
namespace {

constexpr std::uint32_t kReceives = 128;

bool has_atomics(const Adapter& adapter) {
  return adapter.limits.orig_attr.atomic_cap != IBV_ATOMIC_NONE;
}

bool pages_on_demand(const Adapter& adapter) {
  const std::uint32_t needed = IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ |
                               (has_atomics(adapter) ? IBV_ODP_SUPPORT_ATOMIC : 0);
  const ibv_odp_caps& paging = adapter.limits.odp_caps;
  return (paging.general_caps & IBV_ODP_SUPPORT) != 0 &&
         (paging.per_transport_caps.rc_odp_caps & needed) == needed;
}

template <class Object>
Owned<Object> own_or_throw(Object* made, const char* attempt) {
  if (!made) throw net::Unusable(describe_failure(attempt, errno));
  return Owned<Object>(made);
}

class Device final : public net::Device {
 public:
  explicit Device(net::Host& host) : resources_{host, Adapter::open(host.settings())} {
    auto& [unused, adapter, domain, channel, arrivals, receives] = resources_;
    ibv_context* context = adapter.context.get();
    domain = own_or_throw(::ibv_alloc_pd(context), "make a protection domain");
    channel = own_or_throw(::ibv_create_comp_channel(context), "make a completion channel");
    ::fcntl(channel->fd, F_SETFL, O_NONBLOCK);
    arrivals = own_or_throw(
        ::ibv_create_cq(context, kReceives + Connector::kReceives, nullptr, channel.get(), 0),
        "make a completion queue");
    ibv_srq_init_attr wanted{nullptr, {kReceives, 1, 0}};
    receives = own_or_throw(::ibv_create_srq(domain.get(), &wanted), "make a shared receive queue");

    traits_ = {.name = adapter.name() + (pages_on_demand(adapter) ? ", paging on demand" : ""),
               .max_inline = find_max_inline(),
               .max_transfer = std::min<std::size_t>(adapter.port_state.max_msg_sz,
                                                     net::Traits::kLongestTransfer),
               .has_atomics = has_atomics(adapter)};
  }

  const net::Traits& traits() const override { return traits_; }

  MemoryKey register_memory(Span pages, Reach reach) override {
    unsigned access = IBV_ACCESS_LOCAL_WRITE;
    if (reach == Reach::cached) access |= IBV_ACCESS_REMOTE_READ;
    if (reach == Reach::peers_reading) access = IBV_ACCESS_REMOTE_READ;
    if (reach == Reach::peers) {
      access |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
      if (traits_.has_atomics) access |= IBV_ACCESS_REMOTE_ATOMIC;
      if (pages_on_demand(resources_.adapter)) access |= IBV_ACCESS_ON_DEMAND;
    }
    return ::ibv_reg_mr(resources_.domain.get(), pages.base, pages.bytes, access);
  }

  void deregister_memory(MemoryKey key) override { ::ibv_dereg_mr(static_cast<ibv_mr*>(key)); }

  std::string pack(MemoryKey key) override {
    const std::uint32_t& remote = static_cast<ibv_mr*>(key)->rkey;
    return {reinterpret_cast<const char*>(&remote), sizeof remote};
  }

  std::string listen() override {
    buffers_ = resources_.host.allocate(kReceives * net::kPacketBytes);
    for (std::size_t i = 0; i < kReceives; ++i) {
      post_receive(buffers_.memory.base + i * net::kPacketBytes);
    }
    const PortAddress& address = connector_.emplace(resources_).address();
    return {reinterpret_cast<const char*>(&address), sizeof address};
  }

  std::unique_ptr<net::Queue> open_queue() override {
    return std::make_unique<Queue>(resources_, *connector_, traits_.max_inline);
  }

  bool poll() override {
    std::array<ibv_wc, 16> batch;
    const int found = ::ibv_poll_cq(resources_.arrivals.get(), batch.size(), batch.data());
    resources_.check(found < 0 ? EIO : 0, "poll a completion queue");
    for (const ibv_wc& completion : std::span(batch.data(), static_cast<std::size_t>(found))) {
      // The sender of a packet that failed learns of it too, and knows whom to name.
      if (completion.status != IBV_WC_SUCCESS) continue;
      if (completion.qp_num == connector_->address().handshake_qp) {
        connector_->receive(completion);
      } else {
        auto* buffer = reinterpret_cast<std::byte*>(completion.wr_id);
        resources_.host.receive({buffer, completion.byte_len});
        post_receive(buffer);
      }
    }
    return found > 0;
  }

  bool arm() override {
    ibv_cq* queue = nullptr;
    void* unused = nullptr;
    while (::ibv_get_cq_event(resources_.channel.get(), &queue, &unused) == 0) {
      ::ibv_ack_cq_events(queue, 1);
    }
    resources_.check(::ibv_req_notify_cq(resources_.arrivals.get(), 0), "ask for a notification");
    return true;
  }

  int descriptor() const override { return resources_.channel->fd; }

 private:
  /// No query tells, so try.
  std::size_t find_max_inline() const {
    std::size_t bytes = 256;
    while (bytes > 0 && !Owned<ibv_qp>(resources_.try_make_pair(resources_.arrivals.get(),
                                                                net::kEndpointDepth, bytes))) {
      bytes /= 2;
    }
    return bytes;
  }

  void post_receive(std::byte* buffer) {
    ibv_sge entry = entry_for({buffer, net::kPacketBytes}, buffers_.key);
    ibv_recv_wr request{entry.addr, nullptr, &entry, 1};
    ibv_recv_wr* refused = nullptr;
    resources_.check(::ibv_post_srq_recv(resources_.receives.get(), &request, &refused),
                     "post a receive");
  }

  Resources resources_;
  net::Traits traits_;
  Region buffers_;
  std::optional<Connector> connector_;
};

std::unique_ptr<net::Device> open(net::Host& host) { return std::make_unique<Device>(host); }

}  // namespace
}  // namespace farside::verbs

FARSIDE_COMPONENT(verbs, farside::verbs::open, farside::verbs::list_adapters);
