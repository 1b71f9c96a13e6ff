#include "mpi_compat/partitioned.hpp"

#include <deque>

#include "mpi_compat/plan.hpp"
#include "mpi_compat/status.hpp"

namespace farside::mpi {
namespace {

/// What a send tells its receive, once. Such messages pair the two in the order of their making.
struct Introduction {
  std::uint64_t context;  ///< Of this pair's messages, whose tags number the partitions.
  Count partitions;
  Count partition_bytes;
};

Data whole_of(const Partitions& partitions) {
  const Count count = product(non_negative(partitions.number), count_of(partitions.count));
  return data(partitions.buffer, {count, partitions.count.name}, partitions.datatype);
}

Envelope envelope_to_pair(const Address& address) {
  return {address.comm->partitions_context(), address.envelope.source, address.envelope.tag};
}

void check_partition(int partition, Count partitions) {
  if (partition >= 0 && partition < partitions) return;
  fail(MPI_ERR_ARG, "partition %d is out of range: the request has %ld.", partition, partitions);
}

class PartitionedSend final : public Task {
 public:
  PartitionedSend(const Partitions& partitions, int pe, std::uint64_t context)
      : buffer_(partitions.buffer),
        count_(partitions.count.value),
        type_(type_of(partitions.datatype)),
        pe_(pe),
        context_(context),
        is_ready_(static_cast<std::size_t>(partitions.number.value)) {}

  Introduction introduction() const {
    return {context_, std::ssize(is_ready_), count_ * type_->size};
  }

  void rewind() override {
    std::fill(is_ready_.begin(), is_ready_.end(), false);
    unready_ = is_ready_.size();
  }

  void send(int partition) {
    check_partition(partition, std::ssize(is_ready_));
    auto is_ready = is_ready_[static_cast<std::size_t>(partition)];
    if (is_ready) {
      fail(MPI_ERR_ARG, "partition %d is ready already.\nMark each once.", partition);
    }
    is_ready = true;
    --unready_;
    const Data part(at_offset(buffer_, partition * count_ * type_->extent()), count_, type_);
    Request* request =
        engine().start_message(Request::Kind::send, pe_, {context_, 0, partition}, part);
    if (request) sends_.push_back(request);
  }

  bool advance(MPI_Status& /*status*/) override {
    for (; !sends_.empty() && sends_.front()->is_complete(); sends_.pop_front()) {
      engine().recycle(*sends_.front());
    }
    return unready_ == 0 && sends_.empty();
  }

 private:
  const void* buffer_;
  Count count_;
  TypePointer type_;
  int pe_;
  std::uint64_t context_;
  std::vector<bool> is_ready_;
  std::size_t unready_ = 0;
  std::deque<Request*> sends_;
};

class PartitionedReceive final : public Task {
 public:
  /// Outlives the request, if that is freed before the introduction has come.
  struct Sender {
    Introduction introduction{};
    bool is_known = false;
  };

  PartitionedReceive(Data whole, int partitions, Envelope from, std::shared_ptr<Sender> sender)
      : whole_(std::move(whole)),
        partitions_(partitions),
        from_(from),
        sender_(std::move(sender)) {}

  void rewind() override {
    receives_.clear();
    is_posted_ = false;
    taken_ = 0;
  }

  bool advance(MPI_Status& status) override {
    if (!try_post()) return false;
    while (taken_ < std::ssize(receives_) && try_take(taken_)) ++taken_;
    if (taken_ < std::ssize(receives_)) return false;
    const Count sent = taken_ * sender_->introduction.partition_bytes;
    set_status(status, from_.source, from_.source == MPI_PROC_NULL ? MPI_ANY_TAG : from_.tag,
               std::min(sent, whole_.bytes()));
    if (sent > whole_.bytes()) status.MPI_ERROR = MPI_ERR_TRUNCATE;
    return true;
  }

  Count partitions() const { return partitions_; }

  bool has_arrived(int partition) {
    if (!try_post()) return false;
    // Empty partitions count as equal parts of a whole.
    const bool is_empty = sender_->introduction.partition_bytes == 0;
    const Count theirs = is_empty ? partitions_ : sender_->introduction.partition_bytes;
    const Count ours = is_empty ? std::ssize(receives_) : whole_.bytes() / partitions_;
    const Count end =
        std::min(((partition + 1) * ours + theirs - 1) / theirs, std::ssize(receives_));
    for (Count index = partition * ours / theirs; index < end; ++index) {
      if (!try_take(index)) return false;
    }
    return true;
  }

 private:
  /// Where one of the sender's partitions lies in the packed form, as far as there is room.
  std::pair<Count, Count> range_of(Count index) const {
    const Count bytes = sender_->introduction.partition_bytes;
    const Count first = std::min(index * bytes, whole_.bytes());
    return {first, std::min(bytes, whole_.bytes() - first)};
  }

  bool try_post() {
    if (!sender_->is_known || std::exchange(is_posted_, true)) return is_posted_;
    // The sender's partitions may end inside this side's elements.
    if (!whole_.is_contiguous()) stage_.resize(static_cast<std::size_t>(whole_.bytes()));
    const std::byte* base = whole_.is_contiguous() ? whole_.first() : stage_.data();
    for (int index = 0; index < sender_->introduction.partitions; ++index) {
      const auto [first, bytes] = range_of(index);
      receives_.push_back(engine().start_message(Request::Kind::receive, 0,
                                                 {sender_->introduction.context, 0, index},
                                                 {at_offset(base, first), bytes}));
    }
    return true;
  }

  bool try_take(Count index) {
    Request*& receive = receives_[static_cast<std::size_t>(index)];
    if (!receive || !receive->is_complete()) return !receive;
    engine().recycle(*std::exchange(receive, nullptr));
    const auto [first, bytes] = range_of(index);
    if (!whole_.is_contiguous()) whole_.unpack(first, bytes, stage_.data() + first);
    return true;
  }

  Data whole_;
  Count partitions_;
  Envelope from_;
  std::shared_ptr<Sender> sender_;
  std::vector<std::byte> stage_;
  std::vector<Request*> receives_;  ///< Null once taken.
  bool is_posted_ = false;
  Count taken_ = 0;
};

template <class Kind>
Kind& task_of(const Request& request, const char* maker) {
  auto* task = dynamic_cast<Kind*>(request.task.get());
  if (!task) fail(MPI_ERR_REQUEST, "request does not come from %s.", maker);
  return *task;
}

}  // namespace

MPI_Request prepare_partitioned_send(const Partitions& partitions, const Address& dest) {
  whole_of(partitions);
  Engine& moves = engine();
  const std::lock_guard lock(moves.mutex);
  static std::uint64_t made = 0;
  auto send = std::make_unique<PartitionedSend>(
      partitions, dest.pe,
      hash_of(dest.comm->partitions_context(), static_cast<std::uint64_t>(moves.job().pe()),
              ++made));

  auto plan = std::make_unique<Plan>();
  const auto* introduction =
      new (plan->scratch(sizeof(Introduction))) Introduction(send->introduction());
  plan->send(dest.pe, envelope_to_pair(dest), {introduction, sizeof *introduction});
  plan->await_messages();
  moves.abandon(moves.start_task(std::move(plan), nullptr));
  return handle_of(moves.prepare_task(std::move(send), dest.comm));
}

MPI_Request prepare_partitioned_receive(const Partitions& partitions, const Address& source) {
  if (source.envelope.source == MPI_ANY_SOURCE) fail(MPI_ERR_RANK, "source is MPI_ANY_SOURCE.");
  if (source.envelope.tag == MPI_ANY_TAG && source.envelope.source != MPI_PROC_NULL) {
    fail(MPI_ERR_TAG, "tag is MPI_ANY_TAG.");
  }
  const auto sender = std::make_shared<PartitionedReceive::Sender>();
  auto receive = std::make_unique<PartitionedReceive>(whole_of(partitions), partitions.number.value,
                                                      source.envelope, sender);
  auto plan = std::make_unique<Plan>();
  plan->receive(envelope_to_pair(source), {&sender->introduction, sizeof(Introduction)});
  plan->await_messages();
  plan->then([sender] { return sender->is_known = true; });

  Engine& moves = engine();
  const std::lock_guard lock(moves.mutex);
  moves.abandon(moves.start_task(std::move(plan), nullptr));
  return handle_of(moves.prepare_task(std::move(receive), source.comm));
}

void mark_ready(MPI_Request handle, int first, int last) {
  const Request& request = request_of(handle);
  auto& send = task_of<PartitionedSend>(request, "MPI_Psend_init");
  const std::lock_guard lock(engine().mutex);
  if (!request.is_active) fail(MPI_ERR_REQUEST, "request is not active.\nCall MPI_Start first.");
  for (Count partition = first; partition <= last; ++partition)
    send.send(static_cast<int>(partition));
}

void mark_ready(MPI_Request handle, std::span<const int> partitions) {
  for (const int partition : partitions) mark_ready(handle, partition, partition);
}

bool has_arrived(MPI_Request handle, int partition) {
  if (handle == MPI_REQUEST_NULL) return true;
  const Request& request = request_of(handle);
  auto& receive = task_of<PartitionedReceive>(request, "MPI_Precv_init");
  check_partition(partition, receive.partitions());
  return look(Patience::test, [&] {
    const std::lock_guard lock(engine().mutex);
    return !request.is_active || receive.has_arrived(partition);
  });
}

}  // namespace farside::mpi
