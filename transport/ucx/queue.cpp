#include "transport/ucx/queue.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace farside::ucx {
namespace {

using Kind = net::Request::Kind;

class Endpoint final : public net::Endpoint, private Requests {
 public:
  Endpoint(Worker& worker, Worker::Connection& connection, std::deque<void*>& completed)
      : worker_(worker), connection_(connection), completed_(completed) {}

  /// Endpoints end only with the job, and UCX must then let go of their buffers.
  ~Endpoint() override {
    const std::lock_guard lock(worker_.mutex);
    worker_.forget(*this);
    worker_.close(connection_);
    for (const Work& work : works_) {
      if (work.handle) ::ucp_request_free(work.handle);
    }
  }

  /// UCP holds requests until it has connected.
  bool is_connected() override { return connection_.endpoint != nullptr; }

  std::uint64_t attach(Bytes packed_key) override {
    const std::lock_guard lock(worker_.mutex);
    ucp_rkey_h key = nullptr;
    worker_.context.check(::ucp_ep_rkey_unpack(connection_.endpoint, packed_key.data(), &key),
                          "read a peer's memory key");
    return connection_.keys.emplace(reinterpret_cast<std::uintptr_t>(key), key).first->first;
  }

  void detach(std::uint64_t key) override {
    const std::lock_guard lock(worker_.mutex);
    connection_.keys.erase(key);
  }

  void post(const net::Request& request) override {
    const std::lock_guard lock(worker_.mutex);
    if (request.fence && has_unflushed_writes_) {
      works_.push_back(
          {.request = {.kind = Kind::flush, .local = {}}, .holds_back_the_rest = true});
      has_unflushed_writes_ = false;
    }
    if (request.kind == Kind::send && works_.empty() && try_send_at_once(request)) {
      if (request.token) completed_.push_back(request.token);
      return;
    }
    has_unflushed_writes_ |= request.kind == Kind::write;
    Work work{request};
    std::ranges::copy(request.head, work.envelope.head.begin());
    if (request.kind == Kind::send && !request.key && !request.is_borrowed) {
      work.copy.assign(request.local.base, request.local.end());
      work.request.local.base = work.copy.data();
    }
    works_.push_back(std::move(work));
    if (!advance()) worker_.note_unfinished(*this);
  }

  bool advance() override {
    for (;;) {
      while (started_ < works_.size() &&
             (started_ == 0 || !works_[started_ - 1].holds_back_the_rest)) {
        start(works_[started_++]);
      }
      if (works_.empty()) return true;
      if (!has_completed(works_.front())) return false;
      if (void* token = works_.front().request.token) completed_.push_back(token);
      works_.pop_front();
      --started_;
    }
  }

 private:
  struct Work {
    net::Request request;
    bool holds_back_the_rest = false;
    Envelope envelope = {};
    std::vector<std::byte> copy = {};
    void* handle = nullptr;
    ucs_status_t status = UCS_OK;
  };

  /// On TCP this is one system call, straight from the caller's memory.
  bool try_send_at_once(const net::Request& request) {
    Envelope envelope;
    std::ranges::copy(request.head, envelope.head.begin());
    ucp_request_param_t options{};
    options.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL;
    if (send(request, envelope, options) == nullptr) return true;
    --connection_.sent;
    return false;
  }

  void* send(const net::Request& request, Envelope& envelope, ucp_request_param_t& options) {
    options.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    options.flags = UCP_AM_SEND_FLAG_EAGER;
    envelope.secret = connection_.context.host.secret();
    envelope.sender = worker_.id;
    envelope.sequence = connection_.sent++;
    return ::ucp_am_send_nbx(connection_.endpoint, kPacketId, &envelope,
                             offsetof(Envelope, head) + request.head.size(), request.local.base,
                             request.local.bytes, &options);
  }

  void start(Work& work) {
    void* result = call_ucp(work);
    if (UCS_PTR_IS_PTR(result)) {
      work.handle = result;
    } else {
      work.status = UCS_PTR_STATUS(result);
    }
  }

  bool has_completed(Work& work) const {
    if (work.handle) {
      work.status = ::ucp_request_check_status(work.handle);
      if (work.status == UCS_INPROGRESS) return false;
      ::ucp_request_free(std::exchange(work.handle, nullptr));
    }
    if (work.status == UCS_OK) return true;
    connection_.context.note_loss(connection_.pe, work.status);
    return false;
  }

  void* call_ucp(Work& work) {
    net::Request& request = work.request;
    const auto [local, bytes] = request.local;
    ucp_ep_h endpoint = connection_.endpoint;
    auto* key = reinterpret_cast<ucp_rkey_h>(request.remote.key);
    ucp_request_param_t options{};
    if (request.kind == Kind::flush) return ::ucp_ep_flush_nbx(endpoint, &options);

    if (request.kind == Kind::fetch_add || request.kind == Kind::compare_swap) {
      // For compare-swap, the reply buffer brings the new value in.
      std::memcpy(local, &request.operand, sizeof request.operand);
      options.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER;
      options.datatype = ucp_dt_make_contig(sizeof request.operand);
      options.reply_buffer = local;
      const bool adds = request.kind == Kind::fetch_add;
      return ::ucp_atomic_op_nbx(endpoint, adds ? UCP_ATOMIC_OP_ADD : UCP_ATOMIC_OP_CSWAP,
                                 adds ? &request.operand : &request.expected, 1,
                                 request.remote.address, key, &options);
    }

    if (request.key) options.op_attr_mask = UCP_OP_ATTR_FIELD_MEMH;
    options.memh = static_cast<ucp_mem_h>(request.key);
    if (request.kind == Kind::write) {
      return ::ucp_put_nbx(endpoint, local, bytes, request.remote.address, key, &options);
    }
    if (request.kind == Kind::read) {
      return ::ucp_get_nbx(endpoint, local, bytes, request.remote.address, key, &options);
    }
    return send(request, work.envelope, options);
  }

  Worker& worker_;
  Worker::Connection& connection_;
  std::deque<void*>& completed_;
  std::deque<Work> works_;
  std::size_t started_ = 0;
  bool has_unflushed_writes_ = false;
};

}  // namespace

std::unique_ptr<net::Endpoint> Queue::connect(int pe, const std::string& peer_address) {
  if (!worker_) worker_ = &workers_.take();
  const std::lock_guard lock(worker_->mutex);
  return std::make_unique<Endpoint>(*worker_, worker_->connection_to(pe, peer_address), completed_);
}

std::size_t Queue::poll(std::span<void*> tokens) {
  if (!worker_) return 0;
  const std::lock_guard lock(worker_->mutex);
  // The listener is the device's to drive, since packets arrive at it.
  if (!worker_->listens() && worker_->has_unfinished()) {
    worker_->progress();
    worker_->last_poll = Worker::Clock::now();
    worker_->last_poller = std::this_thread::get_id();
  }
  const auto count = static_cast<std::ptrdiff_t>(std::min(tokens.size(), completed_.size()));
  std::copy_n(completed_.begin(), count, tokens.begin());
  completed_.erase(completed_.begin(), completed_.begin() + count);
  return static_cast<std::size_t>(count);
}

}  // namespace farside::ucx
