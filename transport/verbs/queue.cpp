#include "transport/verbs/queue.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>

#include "base/hash.hpp"

namespace farside::verbs {
namespace {

using namespace std::chrono_literals;
using Kind = net::Request::Kind;

ibv_wr_opcode opcode_of(Kind kind) {
  switch (kind) {
    case Kind::send: return IBV_WR_SEND;
    case Kind::write: return IBV_WR_RDMA_WRITE;
    case Kind::fetch_add: return IBV_WR_ATOMIC_FETCH_AND_ADD;
    case Kind::compare_swap: return IBV_WR_ATOMIC_CMP_AND_SWP;
    // An acknowledged write may still be on the target's bus. A read pushes it into memory.
    case Kind::flush:
    case Kind::read: break;
  }
  return IBV_WR_RDMA_READ;
}

}  // namespace

class Queue::Endpoint final : public net::Endpoint {
 public:
  Endpoint(Queue& queue, int pe, const PortAddress& peer)
      : queue_(queue),
        resources_(queue.resources_),
        ordered_byte_(peer.ordered_byte),
        pair_(resources_.own(
            resources_.try_make_pair(queue.completions_.get(),
                                     is_relaxed() ? kDeepestPair : net::kEndpointDepth,
                                     queue.max_inline_),
            "make a queue pair")),
        serial_(queue.connector_.begin(pe, peer, *pair_)) {
    queue.pe_of_pair_[pair_->qp_num] = pe;
  }
  ~Endpoint() override {
    if (queue_.chained_pair_ == pair_.get()) queue_.chained_pair_ = nullptr;
    queue_.pe_of_pair_.erase(pair_->qp_num);
    pair_.reset();
    queue_.connector_.end(serial_);
  }

  bool is_connected() override {
    if (queue_.connector_.finish(serial_, *pair_)) return true;
    if (const auto now = std::chrono::steady_clock::now(); now >= next_greeting_) {
      queue_.connector_.greet(serial_);
      patience_ = std::min<std::chrono::milliseconds>(2 * patience_, 1s);
      // Or the callers that a busy peer has missed would all come again at once.
      const auto share =
          static_cast<int>(500 + hash_of(serial_, now.time_since_epoch().count()) % 500);
      next_greeting_ = now + patience_ * share / 1000;
    }
    return false;
  }

  void post(const net::Request& request) override {
    is_relaxed() ? post_relaxed(request) : chain(request, 0);
  }

 private:
  bool is_relaxed() const { return ordered_byte_.address != 0; }

  /// A connection keeps every request behind earlier writes, unless the target has relaxed their
  /// order. Then only a read without that flag is sure to follow them, and what is fenced waits for
  /// it. Nothing else has IBV_SEND_FENCE, which wedges Soft-RoCE after a retransmission.
  [[gnu::noinline]] void post_relaxed(const net::Request& request) {
    // Programs count on a get seeing their own earlier put.
    const bool follows = request.fence || request.kind == Kind::read;
    const bool waits = follows && std::exchange(has_written_, false);
    const auto [scratch, key] = resources_.scratch;
    if (waits) chain({Kind::read, {scratch.base, 1}, key, ordered_byte_}, 0);
    net::Request ordered = request;
    if (request.kind == Kind::flush) ordered.remote = ordered_byte_;
    chain(ordered, waits ? IBV_SEND_FENCE : 0);
    has_written_ |= request.kind == Kind::write;
  }

  /// One chain serves all of a queue's pairs, so that a large job keeps none for each peer.
  [[gnu::always_inline]] void chain(const net::Request& request, unsigned flags) {
    Link*& link = queue_.last_link_;
    if (queue_.chained_pair_ == pair_.get() && link != &queue_.chain_.back()) {
      link->work.next = &link[1].work;
      ++link;
    } else {
      if (queue_.chained_pair_) queue_.ring();
      queue_.chained_pair_ = pair_.get();
      link = queue_.chain_.data();
    }
    auto& [work, entry, data] = *link;
    entry = entry_for({request.key ? request.local.base : data.data(), request.local.bytes},
                      request.key);
    work.wr_id = reinterpret_cast<std::uintptr_t>(request.token);
    work.next = nullptr;
    work.opcode = opcode_of(request.kind);
    work.send_flags =
        flags | (request.token ? IBV_SEND_SIGNALED : 0) | (request.key ? 0 : IBV_SEND_INLINE);
    const auto [address, key] = request.remote;
    if (request.kind == Kind::fetch_add) {
      work.wr.atomic = {address, request.operand, 0, static_cast<std::uint32_t>(key)};
    } else if (request.kind == Kind::compare_swap) {
      work.wr.atomic = {address, request.expected, request.operand,
                        static_cast<std::uint32_t>(key)};
    } else {
      work.wr.rdma = {address, static_cast<std::uint32_t>(key)};
    }
    if (!request.key) copy_bytes(data.data(), request.local.base, request.local.bytes);
  }

  Queue& queue_;
  const Resources& resources_;
  net::RemoteAddress ordered_byte_;
  Owned<ibv_qp> pair_;
  Connector::Serial serial_;
  bool has_written_ = false;  ///< Since the last fence.
  std::chrono::steady_clock::time_point next_greeting_;
  std::chrono::milliseconds patience_ = 25ms;
};

Queue::Queue(const Resources& resources, Connector& connector, std::size_t max_inline)
    : resources_(resources),
      connector_(connector),
      max_inline_(max_inline),
      // A broken connection completes its unsignalled requests too.
      completions_(resources.own(resources.try_make_completions(2 * net::kQueueDepth, nullptr),
                                 "make a completion queue")) {
  for (Link& link : chain_) {
    link.work.sg_list = &link.entry;
    link.work.num_sge = 1;
  }
}

void Queue::ring() {
  ibv_qp* pair = std::exchange(chained_pair_, nullptr);
  if (!pair) return;
  ibv_send_wr* refused = nullptr;
  if (const int error = ::ibv_post_send(pair, &chain_[0].work, &refused)) {
    report_refusal(*pair, error);
  }
}

void Queue::report_refusal(const ibv_qp& pair, int error) const {
  resources_.lose(pe_of_pair_.at(pair.qp_num),
                  std::string("a request was refused: ") + std::strerror(error));
}

std::unique_ptr<net::Endpoint> Queue::connect(int pe, const std::string& peer_address) {
  PortAddress peer{};
  peer_address.copy(reinterpret_cast<char*>(&peer), sizeof peer);
  return std::make_unique<Endpoint>(*this, pe, peer);
}

std::size_t Queue::poll(std::span<void*> tokens) {
  std::array<ibv_wc, 16> batch;
  const int found = ::ibv_poll_cq(
      completions_.get(), static_cast<int>(std::min(batch.size(), tokens.size())), batch.data());
  resources_.check(found < 0 ? EIO : 0, "poll a completion queue");
  std::size_t completed = 0;
  for (const ibv_wc& completion : std::span(batch.data(), static_cast<std::size_t>(found))) {
    if (completion.status == IBV_WC_SUCCESS) {
      tokens[completed++] = reinterpret_cast<void*>(completion.wr_id);
    } else {
      resources_.lose(pe_of_pair_.at(completion.qp_num), ::ibv_wc_status_str(completion.status));
    }
  }
  return completed;
}

}  // namespace farside::verbs
