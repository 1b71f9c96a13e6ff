// The steps that checked and unchecked messages share.
#pragma once

#include "mpi_compat/p2p/address.hpp"

namespace farside::mpi {

struct MatchedMessage : Handled {
  FARSIDE_MPI_HANDLE(MPI_Message, MPI_MESSAGE_NULL, MPI_ERR_REQUEST, "message", "message", false);

  Arrival arrival;
  CommPointer comm;
};

/// The caller has locked the stream.
[[gnu::always_inline]] inline Request& make_transfer(Stream& stream, Request::Kind kind,
                                                     const Data& data, const Address& address,
                                                     Mode mode = Mode::standard,
                                                     Dispatch dispatch = Dispatch::packed) {
  Request& request = make_request(stream, kind);
  request.address(address.pe, address.envelope, data, mode, dispatch);
  request.comm = address.comm;
  return request;
}

inline void send_buffered(const Comm& comm, int pe, Envelope envelope, const Payload& data,
                          std::unique_ptr<RequestWatch> watch = nullptr) {
  if (pe < 0) return;
  const SendBuffer* buffer = &process_buffer();
  for (const SendBuffer* nearer :
       std::initializer_list<const SendBuffer*>{comm.session_buffer.get(), &comm.send_buffer}) {
    if (nearer && nearer->is_attached()) buffer = nearer;
  }
  buffer->send(pe, envelope, data, std::move(watch));
}

/// Takes the handle of a message that a probe has matched, and starts its receive.
MPI_Request start_matched(const Data& data, MPI_Message& message,
                          std::unique_ptr<RequestWatch> watch);

}  // namespace farside::mpi
