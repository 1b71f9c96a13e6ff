#include "mpi_compat/coll/call_buffers.hpp"

#include <optional>

#include "base/activity.hpp"
#include "mpi_compat/datatype/ranges.hpp"
#include "mpi_compat/request/buffer_in_flight.hpp"

namespace farside::mpi {
namespace {

auto ranges_of_all(Buffers buffers) {
  return [buffers](races::RangeVisitor visit) {
    for (const Buffer& buffer : buffers) ranges_of(buffer.data)(visit);
  };
}

/// Its buffers are in flight from each start until the program has completed the request.
class RunWatch final : public RequestWatch {
 public:
  RunWatch(const Group& group, std::uint64_t number, Flow flow, CallBuffers buffers)
      : group_(group), number_(number), flow_(flow), buffers_(std::move(buffers)) {}

 private:
  void on_start() override {
    auto next = in_flight_.begin();
    for (const Buffer& source : buffers_.sources) (next++)->begin(source.data, races::kRead);
    for (const Buffer& result : buffers_.results) (next++)->begin(result.data, races::kWrite);
    if (races::is_on()) order_.emplace(group_, number_++, activity.routine, flow_).arrive();
  }

  void on_completion(const Request& /*request*/) override {
    if (races::is_on()) order_->depart(false);
    for (BufferInFlight& buffer : in_flight_) buffer.complete(call());
  }

  void on_abandonment() override {
    for (BufferInFlight& buffer : in_flight_) buffer.release();
  }

  const Group& group_;
  std::uint64_t number_;
  Flow flow_;
  CallBuffers buffers_;
  std::vector<BufferInFlight> in_flight_{buffers_.sources.size() + buffers_.results.size()};
  std::optional<CallOrder> order_;
};

}  // namespace

BlockingAccesses::BlockingAccesses(CallBuffers buffers)
    : routine_(activity.routine), buffers_(std::move(buffers)) {
  if (buffers_.sources.empty()) return;
  races::Event(routine_).access_own(ranges_of_all(buffers_.sources), races::kRead);
}

BlockingAccesses::~BlockingAccesses() {
  if (buffers_.results.empty() || !races::is_on()) return;
  races::Event(routine_).access_own(ranges_of_all(buffers_.results), races::kWrite);
}

std::unique_ptr<RequestWatch> watch_runs(const Group& group, std::uint64_t number, Flow flow,
                                         CallBuffers buffers) {
  return std::make_unique<RunWatch>(group, number, flow, std::move(buffers));
}

}  // namespace farside::mpi
