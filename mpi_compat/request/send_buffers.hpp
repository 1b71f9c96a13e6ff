// The buffers that a program attaches for buffered sends. Messages are charged to one, but copied
// to the library's own memory, which cannot fragment.
#pragma once

#include <memory>

#include "mpi_compat/request/request.hpp"

namespace farside::mpi {

class SendBuffer {
 public:
  bool is_attached() const { return state_ != nullptr; }

  void attach(void* buffer, Named<Count> bytes);
  /// Waits for its messages, gives its address, and returns its size.
  Count detach(void* buffer_address);
  MPI_Request flush() const;

  void send(int pe, const Envelope& envelope, const Payload& data,
            std::unique_ptr<RequestWatch> watch) const;

  struct State;

 private:
  std::shared_ptr<State> state_;
};

SendBuffer& process_buffer();

}  // namespace farside::mpi
