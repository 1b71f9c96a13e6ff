// A collective's buffers, as the race detector sees them.
#pragma once

#include <memory>
#include <vector>

#include "mpi_compat/check/buffers.hpp"
#include "mpi_compat/request/request_watch.hpp"
#include "runtime/collectives/call_order.hpp"

namespace farside::mpi {

/// Only those that count on this rank. One that is both read and written is a result.
struct CallBuffers {
  std::vector<Buffer> sources;
  std::vector<Buffer> results;
};

/// For a blocking call, while races are looked for. It reads its sources before it arrives, and
/// writes its results after it has departed, which is when this ends.
class BlockingAccesses : Pinned {
 public:
  explicit BlockingAccesses(CallBuffers buffers);
  ~BlockingAccesses();

 private:
  const char* routine_;
  CallBuffers buffers_;
};

/// For the others. The first run is the group's call `number`, and later runs count on from it.
std::unique_ptr<RequestWatch> watch_runs(const Group& group, std::uint64_t number, Flow flow,
                                         CallBuffers buffers);

}  // namespace farside::mpi
