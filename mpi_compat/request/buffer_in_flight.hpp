// A buffer that belongs to a request, which check=full keeps the program from using.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "mpi_compat/datatype/data.hpp"
#include "runtime/job/program_call.hpp"
#include "runtime/races/terms.hpp"
#include "runtime/races/use.hpp"

namespace farside::mpi {

/// The race detector finds the accesses that it sees, and a digest any other change of a source.
class BufferInFlight {
 public:
  void begin(const Data& data, races::Use use);
  /// The operation, which `call` has started, is complete. Ends the job if its source has changed.
  void complete(const ProgramCall& call);
  /// The same, with no look at the source. Several threads may call it at once.
  void release();

 private:
  std::atomic<races::BatchNumber> batch_ = 0;
  std::optional<Data> source_;
  std::optional<std::uint64_t> digest_;
};

}  // namespace farside::mpi
