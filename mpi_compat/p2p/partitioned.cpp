#include "mpi_compat/p2p/partitioned.hpp"

#include <vector>

#include "base/activity.hpp"
#include "mpi_compat/datatype/status.hpp"
#include "mpi_compat/p2p/message_watch.hpp"
#include "runtime/races/event.hpp"

namespace farside::mpi {
namespace {

/// What a send tells its receive, once. Such messages pair the two in the order of their making.
struct Introduction {
  std::uint64_t context;  ///< Of this pair's messages, whose tags number the partitions.
  Count partitions;
  Count partition_bytes;
  Contents contents;  ///< Only with check=full.
};

Data whole_of(const Partitions& partitions) {
  const Count count = product(non_negative(partitions.number), count_of(partitions.count));
  return data(partitions.buffer, {count, partitions.count.name}, partitions.datatype);
}

Data part_of(const Partitions& partitions, int index) {
  const TypePointer& type = type_of(partitions.datatype);
  const Count count = partitions.count.value;
  return {at_offset(partitions.buffer, index * count * type->extent()), count, type};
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
    parts_.resize(static_cast<std::size_t>(partitions.number.value));
    for (int index = 0; Part & part : parts_) {
      part.owner = this;
      part.pe = dest.pe;
      part.data = part_of(partitions, index);
      part.envelope = {context, 0, index++};
    }
    if (dest.pe < 0) return;
    auto* transfer = new IntroductionTransfer(dest);
    transfer->introduction = {context, std::ssize(parts_), partitions.count.value * type->size, {}};
    if (running_job().checks_fully()) {
      const Data whole = whole_of(partitions);
      transfer->introduction.contents = {whole, type_of(whole, partitions.datatype.value)};
    }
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

  void send(Stream& stream, int partition, FunctionRef<void()> before) {
    check_partition(partition, std::ssize(parts_));
    Part& part = parts_[static_cast<std::size_t>(partition)];
    if (std::exchange(part.is_started, true)) {
      fail(MPI_ERR_ARG, "partition %d is ready already.\nMark each once.", partition);
    }
    before();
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
  /// It stays the same once anything has arrived.
  const Introduction& introduction() const { return introduction_; }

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
    introduction_ = introduction;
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
  Introduction introduction_{};
  Count sent_bytes_ = 0;  ///< In each of the sender's partitions.
  std::vector<std::byte> stage_;
};

/// For check=full. All partitions have one key, the pair's context, so a receive that has seen one
/// follows all that are ready by then.
class PartitionsWatch : public RequestWatch {
 protected:
  explicit PartitionsWatch(const Partitions& partitions)
      : buffers_(static_cast<std::size_t>(partitions.number.value)) {
    for (int index = 0; index < partitions.number.value; ++index)
      parts_.push_back(part_of(partitions, index));
  }

  void on_abandonment() override {
    for (BufferInFlight& buffer : buffers_) buffer.release();
  }

  std::vector<Data> parts_;
  std::vector<BufferInFlight> buffers_;
};

class SentPartitionsWatch final : public PartitionsWatch {
 public:
  SentPartitionsWatch(const Partitions& partitions, races::Key key)
      : PartitionsWatch(partitions), key_(key) {}

  void note_ready(std::size_t partition) {
    buffers_[partition].begin(parts_[partition], races::kRead);
    if (races::is_on()) races::Event(activity.routine).release(key_);
  }

 private:
  void on_completion(const Request& /*request*/) override {
    for (BufferInFlight& buffer : buffers_) buffer.complete(call());
  }

  const races::Key key_;
};

class ReceivedPartitionsWatch final : public PartitionsWatch {
 public:
  ReceivedPartitionsWatch(const Partitions& partitions, const Introduction& introduction)
      : PartitionsWatch(partitions),
        whole_(whole_of(partitions)),
        type_(type_of(whole_, partitions.datatype.value)),
        introduction_(introduction) {}

  void note_arrived(std::size_t partition) {
    acquire();
    buffers_[partition].release();
  }

 private:
  void acquire() const {
    if (races::is_on()) races::Event(activity.routine).acquire(introduction_.context);
  }
  void on_start() override {
    for (std::size_t i = 0; i < parts_.size(); ++i) buffers_[i].begin(parts_[i], races::kWrite);
  }
  void on_completion(const Request& request) override {
    acquire();
    for (BufferInFlight& buffer : buffers_) buffer.release();
    introduction_.contents.require_match(whole_, *type_, call(), request.status);
  }

  const Data whole_;
  const TypePointer type_;
  const Introduction& introduction_;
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
  const bool is_watched = running_job().checks_fully() && dest.pe >= 0;
  return prepare_work(
      stream, std::make_unique<PartitionedSend>(partitions, dest, context), dest.comm,
      is_watched ? std::make_unique<SentPartitionsWatch>(partitions, context) : nullptr);
}

MPI_Request prepare_partitioned_receive(const Partitions& partitions, const Address& source) {
  if (source.envelope.source == MPI_ANY_SOURCE) fail(MPI_ERR_RANK, "source is MPI_ANY_SOURCE.");
  if (source.envelope.tag == MPI_ANY_TAG && source.envelope.source != MPI_PROC_NULL) {
    fail(MPI_ERR_TAG, "tag is MPI_ANY_TAG.");
  }
  auto receive =
      std::make_unique<PartitionedReceive>(whole_of(partitions), partitions.number.value, source);
  const bool is_watched = running_job().checks_fully() && source.envelope.source != MPI_PROC_NULL;
  auto watch = is_watched
                   ? std::make_unique<ReceivedPartitionsWatch>(partitions, receive->introduction())
                   : nullptr;
  return prepare_work(stream_of(source.comm->context), std::move(receive), source.comm,
                      std::move(watch));
}

void mark_ready(MPI_Request handle, int first, int last) {
  const Request& request = request_of(handle);
  auto& send = work_of<PartitionedSend>(request, "MPI_Psend_init");
  const std::lock_guard lock(*request.stream);
  if (!request.is_active) fail(MPI_ERR_REQUEST, "request is not active.\nCall MPI_Start first.");
  auto* watch = dynamic_cast<SentPartitionsWatch*>(request.watch.get());
  for (Count partition = first; partition <= last; ++partition) {
    send.send(*request.stream, static_cast<int>(partition), [&] {
      if (watch) watch->note_ready(static_cast<std::size_t>(partition));
    });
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
  const bool is_there = look(Patience::test, [&] {
    const std::lock_guard lock(*request.stream);
    return !request.is_active || receive.has_arrived(partition);
  });
  auto* watch = dynamic_cast<ReceivedPartitionsWatch*>(request.watch.get());
  if (watch && is_there && request.is_active)
    watch->note_arrived(static_cast<std::size_t>(partition));
  return is_there;
}

}  // namespace farside::mpi
