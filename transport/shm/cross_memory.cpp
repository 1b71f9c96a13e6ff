#include "transport/shm/cross_memory.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>

namespace farside::shm {
namespace {

/// The kernel moves less than 2 GiB in a call.
constexpr std::size_t kMostAtOnce = std::size_t{1} << 30;

struct Identity {
  pid_t process = ::getpid();
  std::uint64_t witness = std::uint64_t{std::random_device()()} << 32 | std::random_device()();
};

iovec foreign(std::uintptr_t address, std::size_t bytes) {
  return {reinterpret_cast<void*>(address), bytes};
}

}  // namespace

ForeignBuffer::ForeignBuffer(const void* first) : first_(reinterpret_cast<std::uintptr_t>(first)) {
  static const Identity own;
  process_ = own.process;
  witness_address_ = reinterpret_cast<std::uintptr_t>(&own.witness);
  witness_ = own.witness;
}

bool ForeignBuffer::is_reachable() const {
  std::byte unwanted{};
  return read(0, &unwanted, 1);
}

bool ForeignBuffer::read(std::size_t offset, void* dest, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes; done += kMostAtOnce) {
    const std::size_t part = std::min(kMostAtOnce, bytes - done);
    std::uint64_t seen = 0;
    const std::array<iovec, 2> here{
        {{&seen, sizeof seen}, {static_cast<char*>(dest) + done, part}}};
    const std::array there{foreign(witness_address_, sizeof seen),
                           foreign(first_ + offset + done, part)};
    const ssize_t copied = ::process_vm_readv(static_cast<pid_t>(process_), here.data(),
                                              here.size(), there.data(), there.size(), 0);
    if (copied != static_cast<ssize_t>(sizeof seen + part) || seen != witness_) return false;
  }
  return true;
}

bool ForeignBuffer::write(std::size_t offset, const void* source, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes; done += kMostAtOnce) {
    const std::size_t part = std::min(kMostAtOnce, bytes - done);
    const iovec here{const_cast<char*>(static_cast<const char*>(source)) + done, part};
    const iovec there = foreign(first_ + offset + done, part);
    const ssize_t copied =
        ::process_vm_writev(static_cast<pid_t>(process_), &here, 1, &there, 1, 0);
    if (copied != static_cast<ssize_t>(part)) return false;
  }
  return true;
}

}  // namespace farside::shm
