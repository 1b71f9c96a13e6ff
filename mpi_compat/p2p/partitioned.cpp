#include "mpi_compat/p2p/partitioned.hpp"

#include <vector>

#include "mpi_compat/datatype/status.hpp"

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

void check_partition(int partition, Count partitions) {
  if (partition >= 0 && partition < partitions) return;
  fail(MPI_ERR_ARG, "partition %d is out of range: the request has %ld.", partition, partitions);
}

/// A request of one message for each of the sender's partitions. The stream's lock guards it.
class Partitioned : public Work {
 protected:
  struct Part final : Transfer {
    void finish(const Receipt& /*receipt*/) override {
      is_finished = true;
      owner->take(*this);
    }

    Partitioned* owner = nullptr;
    bool is_started = false;
    bool is_finished = false;
  };

  /// One more is owed than there are parts, so that `count_off` can end a run that has none.
  void rewind() {
    for (Part& part : parts_) part.is_started = part.is_finished = false;
    owed_ = parts_.size() + 1;
  }
  virtual void take(Part& /*part*/) { count_off(); }
  /// It may end this object's life.
  void count_off() {
    if (--owed_ == 0) std::exchange(request_, nullptr)->complete();
  }

  std::vector<Part> parts_;
  Request* request_ = nullptr;  ///< While it runs.

 private:
  std::size_t owed_ = 0;
};

/// It may outlast its request, and ends by itself.
class IntroductionTransfer final : public Transfer {
 public:
  explicit IntroductionTransfer(const Address& address) {
    pe = address.pe;
    envelope = {address.comm->partitions_context(), address.envelope.source, address.envelope.tag};
    data = {&introduction, sizeof introduction};
  }

  void finish(const Receipt& /*receipt*/) override {
    const std::unique_ptr<IntroductionTransfer> self(this);
    if (on_arrival) on_arrival(introduction);
  }

  Introduction introduction{};
  std::function<void(const Introduction&)> on_arrival;
};

class PartitionedSend final : public Partitioned {
 public:
  PartitionedSend(const Partitions& partitions, const Address& dest, std::uint64_t context) {
    const TypePointer& type = type_of(partitions.datatype);
    const Count count = partitions.count.value;
    parts_.resize(static_cast<std::size_t>(partitions.number.value));
    for (int index = 0; Part & part : parts_) {
      part.owner = this;
      part.pe = dest.pe;
      part.data = Data(at_offset(partitions.buffer, index * count * type->extent()), count, type);
      part.envelope = {context, 0, index++};
    }
    if (dest.pe < 0) return;
    auto* transfer = new IntroductionTransfer(dest);
    transfer->introduction = {context, std::ssize(parts_), count * type->size};
    Stream& stream = stream_of(context);
    const std::lock_guard lock(stream);
    stream.send(*transfer);
  }

  void start(Request& request) override {
    const std::lock_guard lock(*request.stream);
    request_ = &request;
    rewind();
    count_off();
  }

  void send(Stream& stream, int partition) {
    check_partition(partition, std::ssize(parts_));
    Part& part = parts_[static_cast<std::size_t>(partition)];
    if (std::exchange(part.is_started, true)) {
      fail(MPI_ERR_ARG, "partition %d is ready already.\nMark each once.", partition);
    }
    part.pe < 0 ? part.finish({}) : stream.send(part);
  }
};

class PartitionedReceive final : public Partitioned {
 public:
  PartitionedReceive(Data whole, int partitions, const Address& source)
      : whole_(std::move(whole)), partitions_(partitions), from_(source.envelope) {
    if (from_.source == MPI_PROC_NULL) return;
    pending_ = new IntroductionTransfer(source);
    pending_->on_arrival = [this](const Introduction& introduction) { learn(introduction); };
    Stream& stream = stream_of(from_.context);
    const std::lock_guard lock(stream);
    stream.receive(*pending_);
  }
  ~PartitionedReceive() override {
    if (pending_) pending_->on_arrival = nullptr;
  }

  void start(Request& request) override {
    const std::lock_guard lock(*request.stream);
    request_ = &request;
    if (!pending_) post();
  }

  Count partitions() const { return partitions_; }

  bool has_arrived(int partition) const {
    if (pending_) return false;
    // Empty partitions count as equal parts of a whole.
    const Count theirs = sent_bytes_ == 0 ? partitions_ : sent_bytes_;
    const Count ours = sent_bytes_ == 0 ? std::ssize(parts_) : whole_.bytes() / partitions_;
    const Count end = std::min(((partition + 1) * ours + theirs - 1) / theirs, std::ssize(parts_));
    for (Count index = partition * ours / theirs; index < end; ++index) {
      if (!parts_[static_cast<std::size_t>(index)].is_finished) return false;
    }
    return true;
  }

 private:
  void learn(const Introduction& introduction) {
    pending_ = nullptr;
    sent_bytes_ = introduction.partition_bytes;
    // The sender's partitions may end inside this side's elements.
    if (!whole_.is_contiguous()) stage_.resize(whole_.size());
    const std::byte* base = whole_.is_contiguous() ? whole_.first() : stage_.data();
    parts_.resize(static_cast<std::size_t>(introduction.partitions));
    for (int index = 0; Part & part : parts_) {
      const Count first = std::min(index * sent_bytes_, whole_.bytes());
      part.owner = this;
      part.data = Data(at_offset(base, first), std::min(sent_bytes_, whole_.bytes() - first));
      part.envelope = {introduction.context, 0, index++};
    }
    if (request_) post();
  }

  void post() {
    const Count sent = std::ssize(parts_) * sent_bytes_;
    MPI_Status& status = request_->status;
    set_status(status, from_.source, from_.source == MPI_PROC_NULL ? MPI_ANY_TAG : from_.tag,
               std::min(sent, whole_.bytes()));
    if (sent > whole_.bytes()) status.MPI_ERROR = MPI_ERR_TRUNCATE;
    request_->lost_bytes = sent - bytes_in(status);
    rewind();
    for (Part& part : parts_) request_->stream->receive(part);
    count_off();
  }

  void take(Part& part) override {
    if (!whole_.is_contiguous()) {
      whole_.unpack(static_cast<std::size_t>(part.data.first() - stage_.data()), part.data.size(),
                    part.data.first());
    }
    count_off();
  }

  Data whole_;
  Count partitions_;
  Envelope from_;
  IntroductionTransfer* pending_ = nullptr;
  Count sent_bytes_ = 0;  ///< In each of the sender's partitions.
  std::vector<std::byte> stage_;
};

template <class Kind>
Kind& work_of(const Request& request, const char* maker) {
  auto* work = dynamic_cast<Kind*>(request.work.get());
  if (!work) fail(MPI_ERR_REQUEST, "request does not come from %s.", maker);
  return *work;
}

}  // namespace

MPI_Request prepare_partitioned_send(const Partitions& partitions, const Address& dest) {
  whole_of(partitions);
  static constinit std::atomic<std::uint64_t> made{0};
  Stream& stream = stream_of(dest.comm->context);
  const std::uint64_t context =
      context_in(stream.index(), hash_of(dest.comm->partitions_context(),
                                         static_cast<std::uint64_t>(running_job().pe()), ++made));
  return prepare_work(stream, std::make_unique<PartitionedSend>(partitions, dest, context),
                      dest.comm);
}

MPI_Request prepare_partitioned_receive(const Partitions& partitions, const Address& source) {
  if (source.envelope.source == MPI_ANY_SOURCE) fail(MPI_ERR_RANK, "source is MPI_ANY_SOURCE.");
  if (source.envelope.tag == MPI_ANY_TAG && source.envelope.source != MPI_PROC_NULL) {
    fail(MPI_ERR_TAG, "tag is MPI_ANY_TAG.");
  }
  auto receive =
      std::make_unique<PartitionedReceive>(whole_of(partitions), partitions.number.value, source);
  return prepare_work(stream_of(source.comm->context), std::move(receive), source.comm);
}

void mark_ready(MPI_Request handle, int first, int last) {
  const Request& request = request_of(handle);
  auto& send = work_of<PartitionedSend>(request, "MPI_Psend_init");
  const std::lock_guard lock(*request.stream);
  if (!request.is_active) fail(MPI_ERR_REQUEST, "request is not active.\nCall MPI_Start first.");
  for (Count partition = first; partition <= last; ++partition) {
    send.send(*request.stream, static_cast<int>(partition));
  }
}

void mark_ready(MPI_Request handle, std::span<const int> partitions) {
  for (const int partition : partitions) mark_ready(handle, partition, partition);
}

bool has_arrived(MPI_Request handle, int partition) {
  if (handle == MPI_REQUEST_NULL) return true;
  const Request& request = request_of(handle);
  const auto& receive = work_of<PartitionedReceive>(request, "MPI_Precv_init");
  check_partition(partition, receive.partitions());
  return look(Patience::test, [&] {
    const std::lock_guard lock(*request.stream);
    return !request.is_active || receive.has_arrived(partition);
  });
}

}  // namespace farside::mpi
