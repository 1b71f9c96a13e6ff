// The runtime's buffer in flight, for data that a datatype describes.
#pragma once

#include "mpi_compat/datatype/data.hpp"
#include "mpi_compat/datatype/ranges.hpp"
#include "runtime/job/buffer_in_flight.hpp"

namespace farside::mpi {

class BufferInFlight {
 public:
  void begin(const Data& data, races::Use use) {
    buffer_.begin([data](races::RangeVisitor visit) { ranges_of(data)(visit); }, data.size(), use);
  }
  void complete(const ProgramCall& call) { buffer_.complete(call, "send buffer"); }
  void release() { buffer_.release(); }

 private:
  farside::BufferInFlight buffer_;
};

}  // namespace farside::mpi
