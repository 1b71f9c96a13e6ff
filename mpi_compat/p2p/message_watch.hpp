// What check=full does at the two ends of a message. The send's note tells the receive its types,
// and the key by which the race detector orders the two.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "mpi_compat/datatype/signature.hpp"
#include "mpi_compat/p2p/checked_messages.hpp"
#include "mpi_compat/request/buffer_in_flight.hpp"

namespace farside::mpi {

/// An empty buffer need have no datatype.
inline const TypePointer& type_of(const Data& data, MPI_Datatype type) {
  return object_of<Datatype>(data.size() == 0 ? MPI_BYTE : type);
}
inline const TypePointer& type_of(const Message& message) {
  return type_of(message.data, message.type);
}

/// What a send holds. It travels as bytes.
class Contents {
 public:
  Contents() = default;
  Contents(const Data& data, const TypePointer& type);

  /// Ends the job unless a receive of `room`, which `call` has started, begins with the same types.
  void require_match(const Data& room, const Datatype& type, const ProgramCall& call,
                     const MPI_Status& status) const;

 private:
  Signature signature_;
  std::array<char, 96> text_{};
};

struct Note {
  races::Key key = 0;
  std::uint64_t is_ready = 0;
  Contents contents;
};

class SendWatch final : public RequestWatch {
 public:
  SendWatch(const Data& data, const Contents& contents, const Address& dest, Mode mode,
            CallForm form);

 private:
  void on_start() override;
  void on_completion(const Request& request) override;
  void on_abandonment() override;
  void note_cancel() override { is_cancelled_ = true; }
  std::string remark() const override;
  Bytes note() const override { return bytes_of(note_); }
  void decline() override;
  void report_if_lost() const;

  const Data data_;
  const int pe_;
  const int tag_;
  const Mode mode_;
  const CallForm form_;
  const bool is_of_session_;  ///< Then it may be received after MPI_Finalize.
  Note note_;
  BufferInFlight buffer_;
  bool is_cancelled_ = false;
  std::atomic<bool> is_cancellable_ = false;
  std::atomic<bool> is_declined_ = false;
};

class ReceiveWatch final : public RequestWatch {
 public:
  /// Without `wanted`, a probe has matched its message.
  ReceiveWatch(const Data& data, TypePointer type, std::optional<Envelope> wanted, CallForm form)
      : data_(data), type_(std::move(type)), wanted_(wanted), form_(form) {}

  static void note_probe(const Arrival& found);

 private:
  void on_start() override;
  void on_completion(const Request& request) override;
  void on_abandonment() override { buffer_.release(); }
  void take_note(Bytes note) override;

  const Data data_;
  const TypePointer type_;
  const std::optional<Envelope> wanted_;
  const CallForm form_;
  races::Key posting_ = 0;
  std::optional<Note> note_;
  BufferInFlight buffer_;
};

}  // namespace farside::mpi
