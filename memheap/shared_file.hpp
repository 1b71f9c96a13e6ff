// Memory that other processes can map. It has no name in any file system, so it is free of the
// size of /dev/shm and goes with its last user.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>

#include "base/descriptor.hpp"
#include "memheap/segments.hpp"

namespace farside {

class SharedFile {
 public:
  /// `label` shows in /proc/PID/maps.
  SharedFile(const char* label, std::size_t bytes);

  /// The descriptor of a file with that label, if this process holds one.
  static std::optional<int> find(const char* label);

  int descriptor() const { return file_.get(); }

  /// False if the program has closed the descriptor behind the library's back.
  bool is_open() const;

  /// Sets errno when it fails.
  static bool resize(int descriptor, std::size_t bytes);
  bool resize(std::size_t bytes) const { return resize(descriptor(), bytes); }
  static std::size_t size_of(int descriptor);

  /// The bytes that have pages behind them.
  std::size_t resident_bytes() const;

 private:
  Descriptor file_;
  ino_t identity_ = 0;
};

/// Makes this PE's NUMA node the home of a shared mapping's pages, whoever touches them first.
/// A policy that the user chose, with numactl for one, is left alone.
void prefer_local_pages(Span mapping);

}  // namespace farside
