#include "runtime/job/buffer_in_flight.hpp"

#include <utility>

#include "base/activity.hpp"
#include "base/diagnostics.hpp"
#include "memheap/digest.hpp"
#include "runtime/races/event.hpp"

namespace farside {
namespace {

/// Nothing if a part is not mapped.
std::optional<std::uint64_t> digest_of_all(const BufferInFlight::Layout& layout) {
  std::optional<std::uint64_t> digest = 0;
  MappedPages pages;
  layout([&](races::Range range) {
    const auto* first = reinterpret_cast<const void*>(range.first);
    digest = digest && pages.hold(first, range.bytes)
                 ? std::optional(digest_of(first, range.bytes, *digest))
                 : std::nullopt;
  });
  return digest;
}

}  // namespace

void BufferInFlight::begin(Layout layout, std::size_t bytes, races::Use use) {
  if (bytes == 0) return;
  if (races::is_on()) {
    races::Event event(activity.routine);
    batch_ = event.start();
    event.buffer(layout, use);
  }
  source_ = use.writes() ? nullptr : std::move(layout);
  bytes_ = bytes;
  if (source_) digest_ = digest_of_all(source_);
}

void BufferInFlight::complete(const ProgramCall& call, const char* noun) {
  // The detector goes first, since it can name the store.
  release();
  const Layout source = std::exchange(source_, nullptr);
  if (!source) return;
  const std::optional<std::uint64_t> digest = digest_of_all(source);
  if (digest == digest_) return;
  fatal(activity.routine,
        "the %s of %s, of %zu bytes, was %s before its request completed.\n"
        "Wait for the request before reusing the buffer, or use a blocking call.",
        noun, call.describe().c_str(), bytes_, digest ? "changed" : "freed");
}

void BufferInFlight::release() {
  const races::BatchNumber batch = batch_.exchange(0);
  if (batch != 0 && races::is_on()) races::Event(activity.routine).free_buffers(batch);
}

}  // namespace farside
