#include "mpi_compat/p2p/message_watch.hpp"

#include <cstring>

#include "base/activity.hpp"
#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "mpi_compat/datatype/ranges.hpp"
#include "mpi_compat/datatype/status.hpp"
#include "runtime/races/event.hpp"

namespace farside::mpi {
namespace {

using races::Event;

races::Key fresh_key() {
  static constinit std::atomic<std::uint64_t> made{0};
  return hash_of(Job::kMpiTag, static_cast<std::uint64_t>(running_job().pe()), ++made);
}

/// By which a synchronous send learns of the posting of its receive.
races::Key answer_to(races::Key message) { return ~message; }

/// Such as "4 of MPI_INT".
std::string describe_row(Count bytes, const Datatype& type) {
  const Datatype& unit = type.basic ? *type.basic : type;
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  return unit.name.get(name.data()) > 0
             ? format("%ld of %s", bytes / unit.size, name.data())
             : format("%ld of a mixed type of %ld bytes", bytes / unit.size, unit.size);
}

std::optional<Note> read_note(Bytes note) {
  return note.empty() ? std::nullopt : std::optional(PacketReader(note).take<Note>());
}

/// For a message that has come before any receive for it.
void refuse_if_ready(const Arrival& arrival) {
  const std::optional<Note> note = read_note(arrival.note());
  if (!note || note->is_ready == 0) return;
  fatal(
      activity.routine,
      "the message from rank %d with tag %d was sent in ready mode before its receive was posted.\n"
      "Post the receive first and then tell the sender, or use MPI_Send.",
      arrival.header.envelope.source, arrival.header.envelope.tag);
}

}  // namespace

Contents::Contents(const Data& data, const TypePointer& type)
    : signature_(data.bytes() / type->size, *type) {
  (describe_row(data.bytes(), *type) + " in " + activity.routine).copy(text_.data(), text_.size());
}

void Contents::require_match(const Data& room, const Datatype& type, const ProgramCall& call,
                             const MPI_Status& status) const {
  // A message that is too long is truncated, which is an error of its own.
  const Count bytes = signature_.bytes();
  if (bytes > room.bytes() || signature_.matches(Signature::of_first(bytes, type))) return;
  fatal(activity.routine,
        "the types of a message differ: rank %d sent %.*s, with tag %d, but the receive in %s is "
        "for %s.\n"
        "Give both the same basic types in the same order. MPI_BYTE matches only MPI_BYTE.",
        status.MPI_SOURCE, static_cast<int>(text_.size()), text_.data(), status.MPI_TAG,
        call.describe().c_str(), describe_row(room.bytes(), type).c_str());
}

// ---- The send ----

SendWatch::SendWatch(const Data& data, const Contents& contents, const Address& dest, Mode mode,
                     CallForm form)
    : data_(data),
      pe_(dest.pe),
      tag_(dest.envelope.tag),
      mode_(mode),
      form_(form),
      is_of_session_(dest.comm->session_buffer != nullptr),
      note_{.is_ready = mode == Mode::ready, .contents = contents} {}

void SendWatch::on_start() {
  if (pe_ < 0) return;
  note_.key = fresh_key();
  is_cancelled_ = false;
  is_declined_ = false;
  is_cancellable_ = form_ != CallForm::blocking;
  if (form_ != CallForm::blocking) buffer_.begin(data_, races::kRead);
  if (!races::is_on()) return;
  Event event(activity.routine);
  if (form_ == CallForm::blocking) event.access_own(ranges_of(data_), races::kRead);
  event.release(note_.key);
}

void SendWatch::on_completion(const Request& /*request*/) {
  buffer_.complete(call());
  if (mode_ == Mode::synchronous && pe_ >= 0 && races::is_on()) {
    Event(activity.routine).acquire(answer_to(note_.key));
  }
}

void SendWatch::on_abandonment() {
  buffer_.release();
  is_cancellable_ = is_cancelled_;
  report_if_lost();
}

void SendWatch::decline() {
  is_declined_ = !is_of_session_;
  report_if_lost();
}

void SendWatch::report_if_lost() const {
  if (!is_declined_ || is_cancellable_) return;
  fatal(nullptr,
        "a message is never received: PE %d sends it with tag %d in %s, and PE %d has called "
        "MPI_Finalize.\nReceive it first. If there is a receive for it, compare their ranks, tags "
        "and communicators.",
        running_job().pe(), tag_, call().describe().c_str(), pe_);
}

std::string SendWatch::remark() const {
  if (is_declined_) {
    return format(" from %s, which is never received, since that PE has called MPI_Finalize",
                  call().describe().c_str());
  }
  if (mode_ != Mode::standard) return "";
  return " (--check buffers no send, and MPI need not: if the program relies on that, use "
         "MPI_Sendrecv or MPI_Bsend, or wait for an MPI_Isend only after receiving)";
}

// ---- The receive ----

void ReceiveWatch::note_probe(const Arrival& found) {
  refuse_if_ready(found);
  const std::optional<Note> note = read_note(found.note());
  if (note && races::is_on()) Event(activity.routine).acquire(note->key);
}

void ReceiveWatch::on_start() {
  note_.reset();
  if (wanted_) {
    if (wanted_->source == MPI_PROC_NULL) return;
    running_job().poll();  // What has come by now must not seem to follow the posting.
    Stream& stream = stream_of(wanted_->context);
    const std::lock_guard lock(stream);
    if (const Arrival* early = stream.peek(*wanted_)) refuse_if_ready(*early);
  }
  if (form_ != CallForm::blocking) buffer_.begin(data_, races::kWrite);
  posting_ = fresh_key();
  if (races::is_on()) Event(activity.routine).release(posting_);
}

void ReceiveWatch::take_note(Bytes note) {
  note_ = read_note(note);
  if (note_ && races::is_on()) Event::forward(posting_, answer_to(note_->key));
}

void ReceiveWatch::on_completion(const Request& request) {
  if (note_ && races::is_on()) {
    Event event(activity.routine);
    event.acquire(note_->key);
    if (form_ == CallForm::blocking)
      event.access_own(ranges_of(data_, bytes_in(request.status)), races::kWrite);
  }
  buffer_.release();
  if (note_) note_->contents.require_match(data_, *type_, call(), request.status);
}

}  // namespace farside::mpi
