// The program's messages with check=full. Each is a watched request, and goes by rendezvous.
#pragma once

#include "mpi_compat/p2p/address.hpp"

namespace farside::mpi {

/// A blocking call finishes its request at once, and a persistent one leaves it inactive.
enum class CallForm : std::uint8_t { blocking, nonblocking, persistent };

/// The arguments of a send or a receive.
struct Message {
  const Data& data;
  MPI_Datatype type;
  Address address;
};

namespace checked {

[[gnu::cold]] MPI_Request send(const Message& message, Mode mode, CallForm form);
[[gnu::cold]] MPI_Request receive(const Message& message, CallForm form);
/// Of a persistent send or receive.
void restart(Request& request);

MPI_Request exchange(const Message& outgoing, const Message& incoming, CallForm form);
/// The two have one buffer.
MPI_Request replace(const Message& outgoing, const Message& incoming, CallForm form);

void note_probe(const Arrival& found);
void note_matched(MPI_Message message);
MPI_Request receive_matched(const Data& data, MPI_Datatype type, MPI_Message& message,
                            CallForm form);

/// For MPI_Finalize: the senders of what has not been received yet are told that it never will be.
void decline_messages();
/// For the call that ends the process's use of MPI: reports the requests and messages that it
/// holds.
void report_leftovers();

}  // namespace checked
}  // namespace farside::mpi
