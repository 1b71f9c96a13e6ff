#include "tools/oshrun/bulletin_reader.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "base/bulletin.hpp"
#include "base/text.hpp"

namespace farside::oshrun {
namespace {

Descriptor make_sealed_file(std::size_t bytes) {
  // To pass this limit would raise SIGXFSZ.
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < bytes) return {};
  Descriptor file(::memfd_create("farside-bulletin", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  const bool is_made =
      file && ::ftruncate(file.get(), static_cast<off_t>(bytes)) == 0 &&
      ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
  return is_made ? std::move(file) : Descriptor();
}

template <std::size_t kSize>
std::string text_of(const std::array<char, kSize>& field) {
  return printable({field.data(), ::strnlen(field.data(), kSize)});
}

/// Nothing if the thread does not wait, or has been stopped while it wrote.
std::optional<PostedWait> copy_of(bulletin::Notice& notice) {
  constexpr int kMostTries = 16;
  for (int tries = 0; tries < kMostTries; ++tries) {
    // Both reads pair with the writer's increments. The second is an update, because no load can
    // keep the copy before it.
    const std::uint32_t edition = notice.edition.load(std::memory_order_acquire);
    const std::uint64_t looks = notice.looks;
    const bulletin::Wait wait = notice.wait;
    if (edition % 2 == 0 && notice.edition.fetch_add(0, std::memory_order_release) == edition) {
      if (wait.id == 0) break;
      return PostedWait{
          wait.id,  looks, wait.may_be_judged != 0, text_of(wait.routine), text_of(wait.awaited),
          wait.site};
    }
    ::sched_yield();
  }
  return std::nullopt;
}

}  // namespace

BulletinReader::BulletinReader(std::size_t pes)
    : bytes_(bulletin::offset_of_column(pes)), file_(make_sealed_file(bytes_)) {
  if (file_) ::setenv(bulletin::kVariable, format("%d:%d", ::getpid(), file_.get()).c_str(), 1);
}

BulletinReader::~BulletinReader() {
  if (memory_) ::munmap(memory_, bytes_);
}

PostedColumn BulletinReader::read(std::size_t pe) {
  if (!memory_) {
    void* memory = ::mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
    if (memory == MAP_FAILED) return {};
    memory_ = static_cast<std::byte*>(memory);
  }
  auto& column = *reinterpret_cast<bulletin::Column*>(memory_ + bulletin::offset_of_column(pe));
  PostedColumn posted{column.process, {}};
  for (bulletin::Notice& notice : column.notices) {
    const pid_t thread = notice.thread;
    // Notices are taken in order, and to read the unused ones would give each of them memory.
    if (thread == 0 && notice.edition == 0) break;
    if (thread == 0) continue;
    if (auto wait = copy_of(notice)) posted.waits.emplace(thread, std::move(*wait));
  }
  return posted;
}

std::string printable(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

}  // namespace farside::oshrun
