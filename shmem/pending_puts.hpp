// Notices a source buffer that the program changes while its non-blocking put is incomplete.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <tuple>

namespace farside::shmem {

/// One context's. Every call is thread safe, and ends the job if it finds a change.
class PendingPuts {
 public:
  void add(const char* routine, const void* source, std::size_t bytes, int pe);

  /// `routine` completes the puts to `pe`, or to all PEs.
  void complete(const char* routine, std::optional<int> pe = std::nullopt);

 private:
  /// Bounds the memory of a program that never completes its puts. Later ones go unchecked.
  static constexpr std::size_t kMost = 1 << 16;

  using Key = std::tuple<int, const char*, std::size_t>;  ///< The PE, the source and its length.
  struct Put {
    const char* routine;
    std::uint64_t digest;
  };

  [[noreturn]] static void report(const char* routine, const Key& key, const Put& put,
                                  const char* fate);

  std::mutex mutex_;
  std::map<Key, Put> puts_;
};

}  // namespace farside::shmem
