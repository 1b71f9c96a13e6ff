// The places in a program that have accessed memory or synchronised, by number.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <unordered_map>

#include "base/call_site.hpp"
#include "runtime/races/terms.hpp"

namespace farside::races {

struct Site {
  std::array<char, 64> routine;  ///< Empty for a load or a store.
  CallSite place;
};

/// One PE's, which the others read for a report.
using SiteTable = std::array<Site, 1 << 14>;

/// Gives `kNoSite` once the table is full.
class Sites {
 public:
  explicit Sites(SiteTable& table) : table_(table) {}

  /// Where the program has called the library, on this thread. `routine` is a constant.
  [[gnu::noinline]] SiteNumber of_call(const char* routine);
  SiteNumber of_instruction(std::uintptr_t return_address);

 private:
  /// Unwinding takes microseconds. But one return address tells how far up the stack the next one
  /// lies, so a path that has been unwound once can be followed by loads.
  struct Step {
    std::ptrdiff_t next_word;  ///< 0 at the end.
    SiteNumber site;
  };

  SiteNumber add(const char* routine, const CallSite& place);
  SiteNumber unwind(const char* routine, const std::uintptr_t* stack);

  SiteTable& table_;
  SiteNumber latest_ = kNoSite;
  std::unordered_map<std::uint64_t, Step> paths_;  ///< By a hash of the return addresses so far.
  std::unordered_map<std::uint64_t, SiteNumber> calls_;
  /// A load or a store must not call the allocator. Pages are touched as they are needed.
  static constexpr std::size_t kRoomBytes = 2 << 20;
  const std::unique_ptr<std::byte[]> room_ =
      std::make_unique_for_overwrite<std::byte[]>(kRoomBytes);
  std::pmr::monotonic_buffer_resource arena_{room_.get(), kRoomBytes};
  std::pmr::unordered_map<std::uintptr_t, SiteNumber> instructions_{&arena_};
};

}  // namespace farside::races
