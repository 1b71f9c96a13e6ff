#include "transport/shm/cross_memory.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <random>

namespace farside::shm {
namespace {

/// The kernel moves less than 2 GiB in a call.
constexpr std::size_t kMostAtOnce = std::size_t{1} << 30;

struct Identity {
  pid_t process = ::getpid();
  std::uint64_t witness = std::uint64_t{std::random_device()()} << 32 | std::random_device()();
};

bool move(decltype(::process_vm_readv)* call, pid_t process, std::uintptr_t address, void* own,
          std::size_t bytes) {
  for (std::size_t done = 0; done < bytes; done += kMostAtOnce) {
    const std::size_t part = std::min(kMostAtOnce, bytes - done);
    const iovec here{static_cast<char*>(own) + done, part};
    const iovec there{reinterpret_cast<void*>(address + done), part};
    if (call(process, &here, 1, &there, 1, 0) != static_cast<ssize_t>(part)) return false;
  }
  return true;
}

}  // namespace

ForeignBuffer::ForeignBuffer(const void* first) : first_(reinterpret_cast<std::uintptr_t>(first)) {
  static const Identity own;
  process_ = own.process;
  witness_address_ = reinterpret_cast<std::uintptr_t>(&own.witness);
  witness_ = own.witness;
}

bool ForeignBuffer::is_reachable() const {
  std::uint64_t seen = 0;
  return move(::process_vm_readv, static_cast<pid_t>(process_), witness_address_, &seen,
              sizeof seen) &&
         seen == witness_;
}

bool ForeignBuffer::read(std::size_t offset, void* dest, std::size_t bytes) const {
  return move(::process_vm_readv, static_cast<pid_t>(process_), first_ + offset, dest, bytes);
}

bool ForeignBuffer::write(std::size_t offset, const void* source, std::size_t bytes) const {
  return move(::process_vm_writev, static_cast<pid_t>(process_), first_ + offset,
              const_cast<void*>(source), bytes);
}

}  // namespace farside::shm
