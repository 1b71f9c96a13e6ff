// The verbs component: InfiniBand and RoCE, through libibverbs.
#include <fcntl.h>
#include <pthread.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "base/descriptor.hpp"
#include "transport/verbs/queue.hpp"

namespace farside::verbs {
namespace {

/// There are this many receive buffers at first, and under load up to some for each PE.
constexpr int kFirstReceives = 128;
constexpr int kReceivesForEachPe = 16;
constexpr int kMostReceives = 4096;

constexpr std::size_t kBatch = 16;

bool can_page_on_demand(const Adapter& adapter) {
  const std::uint32_t needed = IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ |
                               (adapter.has_atomics() ? IBV_ODP_SUPPORT_ATOMIC : 0);
  const ibv_odp_caps& paging = adapter.limits.odp_caps;
  return (paging.general_caps & IBV_ODP_SUPPORT) != 0 &&
         (paging.per_transport_caps.rc_odp_caps & needed) == needed;
}

/// Warns at the first fork, where that can part a PE from its registered pages. ibv_fork_init is no
/// cure: it would take the child's variables away, with the rest of their pages.
class ForkWarning : Pinned {
 public:
  explicit ForkWarning(net::Host& host) {
    if (::ibv_is_fork_initialized() != IBV_FORK_DISABLED) return;
    [[maybe_unused]] static const int once = ::pthread_atfork(nullptr, warn, nullptr);
    host_ = &host;
  }
  ~ForkWarning() { host_ = nullptr; }

 private:
  static void warn() {
    net::Host* host = host_.exchange(nullptr);
    if (!host) return;
    host->warn(
        "the program has forked, and this kernel does not copy registered pages for a child. "
        "Windows on private memory, and transfers that are under way, may now be wrong.\nUse "
        "posix_spawn or system, or Linux 5.12.");
  }

  static inline std::atomic<net::Host*> host_{nullptr};
};

class Device final : public net::Device {
 public:
  explicit Device(net::Host& host)
      : resources_{host, Adapter::choose(host)},
        paging_(host.settings().verbs_on_demand_paging),
        fork_warning_(host) {
    const Adapter& adapter = resources_.adapter;
    if (paging_ == true && !can_page_on_demand(adapter)) {
      throw Unusable("verbs_on_demand_paging is 1, and " + adapter.port.name() +
                     " cannot page on demand.\nUse auto or 0.");
    }
    if (!can_page_on_demand(adapter)) paging_ = false;
    make_arrivals();
    traits_ = {.name = adapter.port.name() + (paging_ == true ? ", paging on demand" : "") +
                       (is_relaxed() ? ", with relaxed ordering" : ""),
               .max_inline = find_max_inline(),
               .max_transfer = std::min<std::size_t>(adapter.port.state.max_msg_sz,
                                                     net::Traits::kLongestTransfer),
               // Nothing would keep a later write behind an atomic's relaxed one.
               .has_atomics = adapter.has_atomics() && !is_relaxed(),
               .has_doorbell = true,
               .max_connections = net::connection_limit(
                   host, static_cast<std::size_t>(adapter.limits.orig_attr.max_qp)),
               .caveat = adapter.caveat,
               .protocol = adapter.port.protocol(host.settings())};
  }

  const net::Traits& traits() const override { return traits_; }

  MemoryKey register_memory(Span pages, Reach reach) override {
    unsigned access = IBV_ACCESS_LOCAL_WRITE;
    if (reach == Reach::cached) access |= IBV_ACCESS_REMOTE_READ;
    if (reach == Reach::peers_reading) access = IBV_ACCESS_REMOTE_READ;
    if (reach == Reach::peers) {
      access |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
      if (traits_.has_atomics) access |= IBV_ACCESS_REMOTE_ATOMIC;
    }
    if (is_relaxed()) access |= IBV_ACCESS_RELAXED_ORDERING;
    const bool is_for_peers = reach == Reach::peers || reach == Reach::peers_reading;
    const std::optional<bool> paging = is_for_peers ? paging_ : false;
    ibv_mr* region = paging == true ? nullptr : try_register(pages, access);
    return region || paging == false ? region : try_register(pages, access | IBV_ACCESS_ON_DEMAND);
  }

  void deregister_memory(MemoryKey key) override { Release{}(static_cast<ibv_mr*>(key)); }

  std::string pack(MemoryKey key) override {
    const std::uint32_t& remote = static_cast<ibv_mr*>(key)->rkey;
    return {reinterpret_cast<const char*>(&remote), sizeof remote};
  }

  std::string listen() override {
    add_receives(resources_.host.allocate(std::min<std::size_t>(kFirstReceives, most_receives_) *
                                          net::kPacketBytes));
    resources_.scratch = resources_.host.allocate(1);
    PortAddress own = resources_.adapter.address();
    if (is_relaxed()) {
      const Span scratch = resources_.scratch.memory;
      ordered_ = resources_.own(try_register(scratch, IBV_ACCESS_REMOTE_READ), "register memory");
      own.ordered_byte = {Span{}.offset_of(scratch.base), ordered_->rkey};
    }
    const PortAddress& address =
        connector_.emplace(resources_, own, traits_.max_connections).address();
    return {reinterpret_cast<const char*>(&address), sizeof address};
  }

  std::unique_ptr<net::Queue> open_queue() override {
    return std::make_unique<Queue>(resources_, *connector_, traits_.max_inline);
  }

  bool poll() override {
    if (take_arrivals() == 0) return false;
    release_ended();
    return true;
  }

  bool arm() override {
    std::array<epoll_event, 2> ready;
    const int found = ::epoll_wait(events_.get(), ready.data(), ready.size(), 0);
    for (const epoll_event& source : std::span(ready.data(), ready.data() + std::max(found, 0))) {
      ibv_cq* queue = nullptr;
      void* unused = nullptr;
      if (source.data.fd != resources_.channel->fd) {
        take_asynchronous_events();
      } else if (::ibv_get_cq_event(resources_.channel.get(), &queue, &unused) == 0) {
        ::ibv_ack_cq_events(queue, 1);
      }
    }
    resources_.check(::ibv_req_notify_cq(resources_.arrivals.get(), 0), "ask for a notification");
    return true;
  }

  int descriptor() const override { return events_.get(); }

 private:
  bool is_relaxed() const { return resources_.host.settings().verbs_relaxed_ordering; }

  ibv_mr* try_register(Span pages, unsigned access) const {
    return ::ibv_reg_mr(resources_.adapter.domain.get(), pages.base, pages.bytes, access);
  }

  void make_arrivals() {
    const Adapter& adapter = resources_.adapter;
    const ibv_device_attr& limits = adapter.limits.orig_attr;
    const auto most = static_cast<std::uint32_t>(
        std::min({std::max(kFirstReceives, kReceivesForEachPe * resources_.host.pes()),
                  kMostReceives, limits.max_srq_wr, limits.max_cqe - int{Connector::kReceives}}));
    ibv_srq_init_attr receives{nullptr, {most, 1, 0}};
    resources_.receives = own_or_throw(::ibv_create_srq(adapter.domain.get(), &receives),
                                       "make a shared receive queue");
    most_receives_ = std::min(most, receives.attr.max_wr);
    resources_.channel =
        own_or_throw(::ibv_create_comp_channel(adapter.context.get()), "make a completion channel");
    resources_.arrivals =
        own_or_throw(resources_.try_make_completions(most_receives_ + Connector::kReceives,
                                                     resources_.channel.get()),
                     "make a completion queue");

    for (const int source : {resources_.channel->fd, adapter.context->async_fd}) {
      ::fcntl(source, F_SETFL, O_NONBLOCK);
      epoll_event readable{EPOLLIN, {.fd = source}};
      if (::epoll_ctl(events_.get(), EPOLL_CTL_ADD, source, &readable) != 0) {
        throw Unusable(describe_failure("wait for the adapter's events", errno));
      }
    }
  }

  /// No query tells, so try.
  std::size_t find_max_inline() const {
    for (std::size_t bytes = Queue::kMostInline;; bytes /= 2) {
      ibv_qp* pair =
          resources_.try_make_pair(resources_.arrivals.get(), Queue::kDeepestPair, bytes);
      if ((pair || bytes == 0) && own_or_throw(pair, "make a queue pair")) return bytes;
    }
  }

  [[gnu::noinline]] void release_ended() {
    for (std::vector<Connector::Id> ended; !(ended = connector_->take_goodbyes()).empty();) {
      // Until the queue has been empty, or has turned over.
      for (std::size_t taken = 0; taken < receives_ + Connector::kReceives; taken += kBatch) {
        if (take_arrivals() < kBatch) break;
      }
      for (const Connector::Id& id : ended) connector_->release(id);
    }
  }

  /// Most polls find nothing, so all else is out of line.
  std::size_t take_arrivals() {
    std::array<ibv_wc, kBatch> batch;
    const int found = ::ibv_poll_cq(resources_.arrivals.get(), batch.size(), batch.data());
    if (found != 0) take(batch, found);
    if (found < int{kBatch}) burst_ = 0;
    return static_cast<std::size_t>(found);
  }

  [[gnu::noinline]] void take(const std::array<ibv_wc, kBatch>& batch, int found) {
    resources_.check(found < 0 ? EIO : 0, "poll a completion queue");
    for (const ibv_wc& completion : std::span(batch.data(), static_cast<std::size_t>(found))) {
      if (completion.qp_num == connector_->address().handshake_qp) {
        connector_->receive(completion);
        continue;
      }
      auto* buffer = reinterpret_cast<std::byte*>(completion.wr_id);
      // The sender of a packet that failed learns of it too, and knows whom to name.
      if (completion.status == IBV_WC_SUCCESS) {
        resources_.host.receive({buffer, completion.byte_len});
      }
      post_receive(buffer);
      ++burst_;
    }
    if (burst_ >= receives_ && receives_ < most_receives_) double_receives();
  }

  /// Every buffer has been used without a pause, so senders may have found none.
  void double_receives() {
    const std::size_t more = std::min(receives_, most_receives_ - receives_);
    const auto buffers = resources_.host.try_allocate(more * net::kPacketBytes);
    if (buffers) add_receives(*buffers);
    if (!buffers) most_receives_ = receives_;
    burst_ = 0;
  }

  void add_receives(const Region& buffers) {
    buffers_.push_back(buffers);
    for (std::size_t offset = 0; offset < buffers.memory.bytes && receives_ < most_receives_;
         offset += net::kPacketBytes, ++receives_) {
      post_receive(buffers.memory.base + offset);
    }
  }

  void post_receive(std::byte* buffer) {
    const auto region = std::ranges::find_if(
        buffers_, [&](const Region& some) { return some.memory.contains(buffer); });
    ibv_sge entry = entry_for({buffer, net::kPacketBytes}, region->key);
    ibv_recv_wr request{entry.addr, nullptr, &entry, 1};
    ibv_recv_wr* refused = nullptr;
    resources_.check(::ibv_post_srq_recv(resources_.receives.get(), &request, &refused),
                     "post a receive");
  }

  /// The fault of a single connection is left to its caller, who knows the peer.
  void take_asynchronous_events() const {
    const Port& port = resources_.adapter.port;
    for (ibv_async_event event;
         ::ibv_get_async_event(resources_.adapter.context.get(), &event) == 0;) {
      const ibv_event_type type = event.event_type;
      const bool is_down = type == IBV_EVENT_PORT_ERR && event.element.port_num == port.number;
      ::ibv_ack_async_event(&event);
      if (is_down) {
        resources_.host.warn("port " + port.name() +
                             " has gone down.\nCheck its cable and its switch.");
      }
      if (type == IBV_EVENT_DEVICE_FATAL || type == IBV_EVENT_CQ_ERR || type == IBV_EVENT_SRQ_ERR) {
        resources_.host.fail(port.name() + " has failed: " + ::ibv_event_type_str(type) +
                             ".\nCheck the kernel's log.");
      }
    }
  }

  Resources resources_;
  std::optional<bool> paging_;  ///< Empty for only what cannot be pinned.
  ForkWarning fork_warning_;
  Descriptor events_{::epoll_create1(EPOLL_CLOEXEC)};
  net::Traits traits_;
  std::vector<Region> buffers_;
  std::size_t receives_ = 0;
  std::size_t most_receives_ = 0;
  std::size_t burst_ = 0;  ///< The packets since the arrivals were last empty.
  Owned<ibv_mr> ordered_;
  std::optional<Connector> connector_;
};

std::unique_ptr<net::Device> open(net::Host& host) { return std::make_unique<Device>(host); }

}  // namespace
}  // namespace farside::verbs

FARSIDE_COMPONENT(verbs, farside::verbs::open, farside::verbs::list_adapters,
                  farside::verbs::survey);
