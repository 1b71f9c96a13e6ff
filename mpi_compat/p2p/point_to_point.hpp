// Sends, receives and probes.
#pragma once

#include "mpi_compat/p2p/checked_messages.hpp"
#include "mpi_compat/request/completion.hpp"

namespace farside::mpi {

// ---- Unchecked, and so for the library's own messages too ----

// An envelope that went by value would be loaded in words. See `Envelope::copy`.
MPI_Request start_send(const Data& data, const CommPointer& comm, int pe, const Envelope& envelope,
                       Mode mode, Dispatch dispatch = Dispatch::packed);
MPI_Request start_receive(const Data& data, const CommPointer& comm, const Envelope& envelope);
void receive(const Data& data, const CommPointer& comm, const Envelope& envelope,
             MPI_Status* status);

// ---- The program's calls. Only check=full needs `type`, which is that of the data before it. ----

/// Making an `Address` has shown that there is a job.
inline bool checks_messages() { return __builtin_expect(current_job->checks_fully(), 0); }

inline MPI_Request start_send(const Data& data, MPI_Datatype type, const Address& dest, Mode mode) {
  if (checks_messages()) return checked::send({data, type, dest}, mode, CallForm::nonblocking);
  return start_send(data, dest.comm, dest.pe, dest.envelope, mode);
}
inline MPI_Request start_receive(const Data& data, MPI_Datatype type, const Address& source) {
  if (checks_messages()) return checked::receive({data, type, source}, CallForm::nonblocking);
  return start_receive(data, source.comm, source.envelope);
}

inline void send(const Data& data, MPI_Datatype type, const Address& dest, Mode mode) {
  MPI_Request request =
      checks_messages() ? checked::send({data, type, dest}, mode, CallForm::blocking)
                        : start_send(data, dest.comm, dest.pe, dest.envelope, mode, Dispatch::now);
  if (request != finished_request()) finish(request, MPI_STATUS_IGNORE);
}
inline void receive(const Data& data, MPI_Datatype type, const Address& source,
                    MPI_Status* status) {
  if (checks_messages())
    return finish(checked::receive({data, type, source}, CallForm::blocking), status);
  receive(data, source.comm, source.envelope, status);
}

MPI_Request prepare_send(const Data& data, MPI_Datatype type, const Address& dest, Mode mode);
MPI_Request prepare_receive(const Data& data, MPI_Datatype type, const Address& source);
void start_all(Requests handles);

MPI_Request start_both(const Data& outgoing, MPI_Datatype sent_type, const Address& dest,
                       const Data& incoming, MPI_Datatype received_type, const Address& source,
                       CallForm form);
MPI_Request start_replacing(const Data& data, MPI_Datatype type, const Address& dest,
                            const Address& source, CallForm form);

/// With a `message`, what it finds is kept for `receive_matched`.
bool probe(const Address& source, Patience patience, MPI_Message* message, MPI_Status* status);
MPI_Request receive_matched(const Data& data, MPI_Datatype type, MPI_Message& message,
                            CallForm form);

}  // namespace farside::mpi
