// A POSIX file, whose failures are MPI's errors.
#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/pinned.hpp"
#include "mpi_compat/core/errors.hpp"

namespace farside::mpi {

enum class Direction : bool { read, write };

class Storage {
 public:
  void open(std::string_view name, int flags, unsigned permissions = 0);
  void close() { descriptor_ = {}; }
  /// The name, without a prefix such as "ufs:" by which other libraries choose a driver.
  static std::string path_of(std::string_view name);

  /// If it cannot seek, as a pipe cannot, reads and writes ignore their offsets from now on.
  /// Returns whether that is so. They wait, even if it was opened with O_NONBLOCK.
  bool stream_if_unseekable();

  /// Returns how much there was, which is less only at the end of the file.
  Count read(Count offset, std::byte* dest, Count bytes) const;
  /// Writes all of it, or fails.
  void write(Count offset, const std::byte* source, Count bytes) const;

  Count size() const;
  void truncate(Count bytes) const;
  void reserve(Count bytes) const;
  void sync() const;

  /// Keeps out other processes and threads that lock the same bytes.
  class RangeLock : Pinned {
   public:
    RangeLock(Storage& storage, Direction direction, Count first, Count end);
    ~RangeLock();

   private:
    int set(short type) const;

    std::lock_guard<std::mutex> of_threads_;  ///< They share the descriptor, and so its locks.
    int descriptor_;
    Count first_;
    Count end_;
  };

 private:
  std::string path_;
  Descriptor descriptor_;
  bool is_streamed_ = false;
  std::mutex mutex_;
};

void remove_file(std::string_view name);

}  // namespace farside::mpi
