// Copies straight to or from the private memory of another process of the node, where the kernel
// permits that. Containers and Yama often do not, so every caller needs another way too.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

#include "base/export.hpp"

namespace farside::shm {

/// The address of a buffer, in a form that another process can use. It travels as bytes.
class FARSIDE_CORE_API ForeignBuffer {
 public:
  ForeignBuffer() = default;
  /// For one of this process's, which is not empty.
  explicit ForeignBuffer(const void* first);

  bool is_reachable() const;

  // These are only for a process of which some buffer `is_reachable`. They return false unless all
  // was copied.
  bool read(std::size_t offset, void* dest, std::size_t bytes) const;
  bool write(std::size_t offset, const void* source, std::size_t bytes) const;

 private:
  std::uintptr_t first_ = 0;
  // In another PID name space the number means another process. The right one has this word there.
  std::int64_t process_ = 0;
  std::uintptr_t witness_address_ = 0;
  std::uint64_t witness_ = 0;
};

}  // namespace farside::shm
