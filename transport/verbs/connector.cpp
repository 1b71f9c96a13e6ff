#include "transport/verbs/connector.hpp"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cstring>

namespace farside::verbs {
namespace {

constexpr std::uint32_t kQueueKey = 0x0fa251de;

/// Seven tries of 4.096 us * 2^17 give up on a dead peer in 4 s. Soft-RoCE takes a count of 7 to
/// mean for ever.
constexpr std::uint8_t kAckTimeout = 17;
constexpr std::uint8_t kRetries = 6;
/// A receiver with no buffer is only slow: try again for ever, every 0.12 ms.
constexpr std::uint8_t kNotReadyRetries = 7;
constexpr std::uint8_t kNotReadyTimer = 7;

ibv_qp_attr in_state(ibv_qp_state state) {
  ibv_qp_attr attributes{};
  attributes.qp_state = state;
  return attributes;
}

}  // namespace

ibv_qp* Resources::try_make_pair(ibv_cq* completions, std::size_t depth,
                                 std::size_t max_inline) const {
  ibv_qp_init_attr wanted{};
  wanted.send_cq = completions;
  wanted.recv_cq = arrivals.get();
  wanted.srq = receives.get();
  wanted.cap = {static_cast<std::uint32_t>(depth), 0, 1, 0, static_cast<std::uint32_t>(max_inline)};
  wanted.qp_type = IBV_QPT_RC;
  return ::ibv_create_qp(domain.get(), &wanted);
}

Connector::Connector(const Resources& resources)
    : resources_(resources),
      memory_(resources.host.allocate((kReceives + 1) * sizeof(Slot))),
      sent_(resources.own(::ibv_create_cq(resources.adapter.context.get(), 1, nullptr, nullptr, 0),
                          "make a completion queue")),
      address_(resources.adapter.address()) {
  ibv_qp_init_attr wanted{};
  wanted.send_cq = sent_.get();
  wanted.recv_cq = resources.arrivals.get();
  wanted.cap = {1, kReceives, 1, 1, 0};
  wanted.qp_type = IBV_QPT_UD;
  wanted.sq_sig_all = 1;
  pair_ = resources.own(::ibv_create_qp(resources.domain.get(), &wanted), "make a queue pair");
  address_.handshake_qp = pair_->qp_num;

  for (const auto& [state, fields] :
       {std::pair<ibv_qp_state, int>{IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY},
        {IBV_QPS_RTR, 0},
        {IBV_QPS_RTS, IBV_QP_SQ_PSN}}) {
    ibv_qp_attr attributes = in_state(state);
    attributes.port_num = resources.adapter.port;
    attributes.qkey = kQueueKey;
    resources.check(::ibv_modify_qp(pair_.get(), &attributes, IBV_QP_STATE | fields),
                    "start the datagram queue pair");
  }
  for (Slot& slot : std::span(reinterpret_cast<Slot*>(memory_.memory.base), kReceives)) {
    post_receive(slot);
  }
}

void Connector::post_receive(Slot& slot) {
  ibv_sge entry = entry_for({reinterpret_cast<std::byte*>(&slot), sizeof slot}, memory_.key);
  ibv_recv_wr request{entry.addr, nullptr, &entry, 1};
  ibv_recv_wr* refused = nullptr;
  resources_.check(::ibv_post_recv(pair_.get(), &request, &refused), "post a receive");
}

void Connector::greet(int pe, const PortAddress& peer, const ibv_qp& pair) {
  const std::lock_guard lock(mutex_);
  send(pe, peer, {resources_.host.secret(), address_, resources_.host.pe(), pair.qp_num, 0, 0});
}

void Connector::send(int pe, const PortAddress& peer, const Datagram& datagram) {
  ibv_ah_attr path = resources_.adapter.path_to(peer);
  const Owned<ibv_ah> handle(::ibv_create_ah(resources_.domain.get(), &path));
  if (!handle) {
    return resources_.host.lose(pe, std::string("there is no route: ") + std::strerror(errno));
  }
  const Span buffer{memory_.memory.base + kReceives * sizeof(Slot), sizeof datagram};
  std::memcpy(buffer.base, &datagram, sizeof datagram);
  ibv_sge entry = entry_for(buffer, memory_.key);
  ibv_send_wr request{};
  request.sg_list = &entry;
  request.num_sge = 1;
  request.opcode = IBV_WR_SEND;
  request.wr.ud = {handle.get(), peer.handshake_qp, kQueueKey};
  ibv_send_wr* refused = nullptr;
  resources_.check(::ibv_post_send(pair_.get(), &request, &refused), "send a datagram");

  // It completes as it leaves, whatever the peer does.
  ibv_wc completion{};
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (::ibv_poll_cq(sent_.get(), 1, &completion) == 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      completion.status = IBV_WC_RESP_TIMEOUT_ERR;
      break;
    }
    ::sched_yield();
  }
  if (completion.status != IBV_WC_SUCCESS) {
    resources_.host.lose(pe, std::string("a greeting did not leave this port: ") +
                                 ::ibv_wc_status_str(completion.status));
  }
}

void Connector::receive(const ibv_wc& completion) {
  const std::lock_guard lock(mutex_);
  Slot& slot = *reinterpret_cast<Slot*>(completion.wr_id);
  const Datagram datagram = slot.datagram;
  post_receive(slot);
  if (completion.byte_len != sizeof slot || datagram.secret != resources_.host.secret()) return;
  if (datagram.is_welcome != 0) {
    partners_[datagram.caller_qp] = datagram.partner_qp;
  } else {
    welcome(datagram);
  }
}

/// A repeated greeting gets the same welcome.
void Connector::welcome(const Datagram& greeting) {
  Owned<ibv_qp>& partner = accepted_[{greeting.pe, greeting.caller_qp}];
  if (!partner) {
    partner = resources_.own(resources_.try_make_pair(resources_.arrivals.get(), 1, 0),
                             "make a queue pair");
    const bool has_atomics = resources_.adapter.limits.orig_attr.atomic_cap != IBV_ATOMIC_NONE;
    pair_up(greeting.pe, greeting.sender, *partner, greeting.caller_qp,
            IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
                (has_atomics ? IBV_ACCESS_REMOTE_ATOMIC : 0));
  }
  send(greeting.pe, greeting.sender,
       {greeting.secret, address_, resources_.host.pe(), greeting.caller_qp, partner->qp_num, 1});
}

bool Connector::finish(int pe, const PortAddress& peer, ibv_qp& pair) {
  const std::lock_guard lock(mutex_);
  const auto partner = partners_.extract(pair.qp_num);
  if (partner) pair_up(pe, peer, pair, partner.mapped(), 0);
  return !partner.empty();
}

void Connector::pair_up(int pe, const PortAddress& peer, ibv_qp& pair, std::uint32_t partner,
                        int access) {
  const Adapter& adapter = resources_.adapter;
  ibv_qp_attr attributes{};
  attributes.port_num = adapter.port;
  attributes.qp_access_flags = static_cast<unsigned>(access);
  attributes.ah_attr = adapter.path_to(peer);
  attributes.path_mtu = static_cast<ibv_mtu>(std::min(address_.mtu, peer.mtu));
  attributes.dest_qp_num = partner;
  // Another job's late packet, for a queue pair of the same number, is out of sequence.
  attributes.rq_psn = attributes.sq_psn = resources_.host.secret()[0] & 0xffffff;
  attributes.max_dest_rd_atomic = address_.max_reads;
  attributes.max_rd_atomic = static_cast<std::uint8_t>(
      std::min<int>(peer.max_reads, adapter.limits.orig_attr.max_qp_init_rd_atom));
  attributes.min_rnr_timer = kNotReadyTimer;
  attributes.rnr_retry = kNotReadyRetries;
  attributes.timeout = kAckTimeout;
  attributes.retry_cnt = kRetries;

  for (const auto& [state, fields] :
       {std::pair<ibv_qp_state, int>{IBV_QPS_INIT,
                                     IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS},
        {IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                          IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER},
        {IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT |
                          IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT}}) {
    attributes.qp_state = state;
    if (const int error = ::ibv_modify_qp(&pair, &attributes, IBV_QP_STATE | fields)) {
      return resources_.host.lose(pe, std::string("connecting failed: ") + std::strerror(error));
    }
  }
}

}  // namespace farside::verbs
