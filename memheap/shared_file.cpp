#include "memheap/shared_file.hpp"

#include <dirent.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostics.hpp"
#include "base/text.hpp"

namespace farside {
namespace {

struct stat status_of(int file) {
  struct stat status {};
  ::fstat(file, &status);
  return status;
}

/// The NUMA node that holds every processor this thread may run on, if there is one.
std::optional<int> home_numa_node() {
  unsigned node = 0;
  cpu_set_t allowed;
  if (::getcpu(nullptr, &node) != 0 || ::sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    return std::nullopt;
  }
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    const std::string link = format("/sys/devices/system/node/node%u/cpu%u", node, cpu);
    if (::access(link.c_str(), F_OK) != 0) return std::nullopt;
  }
  return static_cast<int>(node);
}

}  // namespace

SharedFile::SharedFile(const char* label, std::size_t bytes)
    : file_(::memfd_create(label, MFD_CLOEXEC)), identity_(status_of(file_.get()).st_ino) {
  if (!file_ || !resize(bytes)) fatal_errno("start-up", "make shared memory");
}

std::optional<int> SharedFile::find(const char* label) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir("/proc/self/fd"), ::closedir);
  if (!folder) return std::nullopt;
  const std::string wanted = format("/memfd:%s (deleted)", label);
  std::string target(wanted.size() + 1, '\0');
  while (const dirent* entry = ::readdir(folder.get())) {
    const ssize_t length =
        ::readlinkat(::dirfd(folder.get()), entry->d_name, target.data(), target.size());
    if (length == std::ssize(wanted) && target.starts_with(wanted)) return std::stoi(entry->d_name);
  }
  return std::nullopt;
}

bool SharedFile::is_open() const { return status_of(file_.get()).st_ino == identity_; }

bool SharedFile::resize(int descriptor, std::size_t bytes) {
  // Past this limit the kernel would send SIGXFSZ.
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) {
    errno = EFBIG;
    return false;
  }
  return ::ftruncate(descriptor, static_cast<off_t>(bytes)) == 0;
}

std::size_t SharedFile::size_of(int descriptor) {
  return static_cast<std::size_t>(status_of(descriptor).st_size);
}

std::size_t SharedFile::resident_bytes() const {
  return static_cast<std::size_t>(status_of(file_.get()).st_blocks) * S_BLKSIZE;
}

void prefer_local_pages(Span mapping) {
  int policy = MPOL_DEFAULT;
  if (::syscall(SYS_get_mempolicy, &policy, nullptr, 0, nullptr, 0) != 0) return;
  const auto node = home_numa_node();
  if (policy != MPOL_DEFAULT || !node) return;

  constexpr int kWordBits = sizeof(unsigned long) * CHAR_BIT;
  std::vector<unsigned long> mask(static_cast<std::size_t>(*node / kWordBits) + 1);
  mask.back() = 1UL << (*node % kWordBits);
  ::syscall(SYS_mbind, mapping.base, mapping.bytes, MPOL_PREFERRED, mask.data(),
            mask.size() * kWordBits + 1, 0);
}

}  // namespace farside
