#include "memheap/unmap_watcher.hpp"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <optional>
#include <sstream>
#include <string>

#include "base/diagnostics.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"

namespace farside {
namespace {

/// UFFD_USER_MODE_ONLY, which the headers of kernels before 5.11 lack.
constexpr int kUserModeOnly = 1;

std::atomic<unsigned> forks{0};

Span all_memory() { return {nullptr, UINTPTR_MAX}; }

uffdio_range range_of(Span span) { return {Span{}.offset_of(span.base), span.bytes}; }

Span span_between(std::uint64_t start, std::uint64_t end) {
  return {reinterpret_cast<std::byte*>(start), end - start};
}

/// The whole mappings that hold `pages`, if they are all private and anonymous: a file's pages can
/// be truncated away with no event. Watching a part would split a mapping, and break mremap on it.
std::optional<Span> anonymous_mappings_of(Span pages) {
  const std::uintptr_t first = Span{}.offset_of(pages.base);
  std::uintptr_t lowest = first;
  std::istringstream maps(read_file("/proc/self/maps").value_or(""));
  for (std::string line; std::getline(maps, line);) {
    char* rest = nullptr;
    const std::uintptr_t start = std::strtoull(line.c_str(), &rest, 16);
    const std::uintptr_t end = std::strtoull(rest + 1, &rest, 16);
    if (end <= first) continue;
    const auto fields = split(rest, ' ');  // Rights, offset, device, inode and name.
    if (fields.size() < 4 || !fields[0].ends_with('p') || fields[3] != "0") break;
    lowest = std::min(lowest, start);
    if (end >= first + pages.bytes) return span_between(lowest, end);
  }
  return std::nullopt;
}

}  // namespace

UnmapWatcher::~UnmapWatcher() {
  if (thread_.joinable()) {
    is_stopping_ = true;
    ::eventfd_write(stop_.get(), 1);
    thread_.join();
  }
  if (probe_) ::munmap(probe_, page_size());
}

bool UnmapWatcher::start() {
  // Newer kernels want the flag from an ordinary user, and older ones do not know it.
  long events = ::syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | kUserModeOnly);
  if (events < 0 && errno == EINVAL) events = ::syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK);
  if (events < 0) return false;
  events_ = Descriptor(static_cast<int>(events));
  stop_ = Descriptor(::eventfd(0, EFD_CLOEXEC));
  uffdio_api api{
      UFFD_API, UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP, 0};
  if (!stop_ || ::ioctl(events_.get(), UFFDIO_API, &api) != 0) return false;

  void* page = ::mmap(nullptr, page_size(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return false;
  probe_ = page;
  if (!add({static_cast<std::byte*>(probe_), page_size()})) return false;
  [[maybe_unused]] static const int once = ::pthread_atfork(
      nullptr, [] { ++forks; }, nullptr);
  forks_seen_ = forks;
  thread_ = start_background_thread("farside-unmaps", [this] { run(); });
  return true;
}

/// No page is ever protected, so this mode raises no fault.
bool UnmapWatcher::add(Span mappings) const {
  uffdio_register request{range_of(mappings), UFFDIO_REGISTER_MODE_WP, 0};
  return ::ioctl(events_.get(), UFFDIO_REGISTER, &request) == 0;
}

bool UnmapWatcher::watch(Span pages) {
  if (!std::exchange(has_tried_to_start_, true) && !start()) {
    (warns_ ? warn : debug)(
        "mpool",
        "userfaultfd cannot be used (%s), so long private buffers are registered for each "
        "transfer.\nIt needs Linux 5.7, or 6.10 on AArch64, and a container must allow it. Use "
        "symmetric memory, or set leave_pinned=0 to do without.",
        std::strerror(errno));
  }
  if (!thread_.joinable()) return false;
  const auto mappings = anonymous_mappings_of(pages);
  return mappings && add(*mappings);
}

bool UnmapWatcher::take_losses(std::vector<Span>& losses) {
  if (!thread_.joinable()) return true;
  // An event is queued after the pages have gone, and another thread may map the address again
  // in between. From before the one until the other has been read, this call fails with EAGAIN.
  uffdio_writeprotect nothing{range_of({static_cast<std::byte*>(probe_), page_size()}),
                              UFFDIO_WRITEPROTECT_MODE_DONTWAKE};
  const bool is_calm = ::ioctl(events_.get(), UFFDIO_WRITEPROTECT, &nothing) == 0;

  // Before Linux 5.12, a pinned page that is written after a fork goes to the child.
  if (const unsigned now = forks; std::exchange(forks_seen_, now) != now) {
    losses.push_back(all_memory());
  }
  std::unique_lock lock(mutex_);
  if (losses_.count == 0) return is_calm;
  const Losses taken = std::exchange(losses_, {});
  lock.unlock();
  losses.insert(losses.end(), taken.spans.begin(), taken.spans.begin() + taken.count);
  return is_calm;
}

void UnmapWatcher::run() {
  std::array<pollfd, 2> sources{{{stop_.get(), POLLIN, 0}, {events_.get(), POLLIN, 0}}};
  while (!is_stopping_) {
    if (::poll(sources.data(), sources.size(), -1) > 0 && sources[1].revents != 0) read_event();
  }
  // An ending thread discards its own stack, which may be watched.
  events_ = {};
}

void UnmapWatcher::read_event() {
  const std::lock_guard lock(mutex_);
  uffd_msg event{};
  if (::read(events_.get(), &event, sizeof event) != sizeof event) return;
  Span lost = event.event == UFFD_EVENT_REMAP
                  ? span_between(event.arg.remap.from, event.arg.remap.from + event.arg.remap.len)
                  : span_between(event.arg.remove.start, event.arg.remove.end);
  if (losses_.count == kMostLosses) {
    lost = all_memory();
    losses_.count = 0;
  }
  losses_.spans[losses_.count++] = lost;
  on_loss_();
}

}  // namespace farside
