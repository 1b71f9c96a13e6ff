#include "mpi_compat/request/buffer_in_flight.hpp"

#include "base/activity.hpp"
#include "base/diagnostics.hpp"
#include "memheap/digest.hpp"
#include "mpi_compat/datatype/ranges.hpp"
#include "runtime/races/event.hpp"

namespace farside::mpi {
namespace {

/// Nothing if a part is not mapped.
std::optional<std::uint64_t> digest_of_data(const Data& data) {
  std::optional<std::uint64_t> digest = 0;
  MappedPages pages;
  ranges_of(data)([&](races::Range range) {
    const auto* first = reinterpret_cast<const void*>(range.first);
    digest = digest && pages.hold(first, range.bytes)
                 ? std::optional(digest_of(first, range.bytes, *digest))
                 : std::nullopt;
  });
  return digest;
}

}  // namespace

void BufferInFlight::begin(const Data& data, races::Use use) {
  if (data.size() == 0) return;
  if (races::is_on()) {
    races::Event event(activity.routine);
    batch_ = event.start();
    event.buffer(ranges_of(data), use);
  }
  source_ = use.writes() ? std::nullopt : std::optional(data);
  if (source_) digest_ = digest_of_data(data);
}

void BufferInFlight::complete(const ProgramCall& call) {
  // The detector goes first, since it can name the store.
  release();
  const std::optional<Data> source = std::exchange(source_, std::nullopt);
  if (!source) return;
  const std::optional<std::uint64_t> digest = digest_of_data(*source);
  if (digest == digest_) return;
  fatal(activity.routine,
        "the send buffer of %s, of %zu bytes, was %s before its request completed.\n"
        "Wait for the request before reusing the buffer, or use a blocking call.",
        call.describe().c_str(), source->size(), digest ? "changed" : "freed");
}

void BufferInFlight::release() {
  const races::BatchNumber batch = batch_.exchange(0);
  if (batch != 0 && races::is_on()) races::Event(activity.routine).free_buffers(batch);
}

}  // namespace farside::mpi
