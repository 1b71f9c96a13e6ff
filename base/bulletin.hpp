// Memory that oshrun shares with its PEs. There they post their long waits, and agree on who
// reports an error. A job that runs well never maps it.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/call_site.hpp"

namespace farside::bulletin {

/// Holds "PID:FD": oshrun's process, and its descriptor of the file. The kernel lets only the same
/// user open that through /proc. With this prefix, an inner oshrun removes the variable.
inline constexpr const char* kVariable = "PMI_FARSIDE_BULLETIN";

/// The file is a `Heading` and then each PE's `Column`, this far apart. It is the largest page.
inline constexpr std::size_t kPartBytes = std::size_t{64} * 1024;

constexpr std::size_t offset_of_column(std::size_t pe) { return (pe + 1) * kPartBytes; }

struct Heading {
  enum class Report : std::uint32_t { none, claimed, printed };

  std::atomic<Report> fatal_error;
};

/// The texts end at a null character, or with their arrays.
struct Wait {
  std::uint64_t id;  ///< Changes whenever the thread has made progress. 0 if it does not wait.
  std::uint64_t may_be_judged;  ///< Not 0 with check=full.
  std::array<char, 64> routine;
  std::array<char, 400> awaited;
  CallSite site;
};

/// One thread's. Only that thread writes to it.
struct Notice {
  std::atomic<pid_t> thread;           ///< 0 while it is free.
  std::atomic<std::uint32_t> edition;  ///< Odd while `wait` is being written.
  std::atomic<std::uint64_t> looks;    ///< Failed looks at the condition.
  Wait wait;
};

struct Column {
  std::atomic<pid_t> process;  ///< Under a wrapper, not the one that oshrun has started.
  std::array<Notice, 32> notices;
};
static_assert(sizeof(Column) <= kPartBytes);

/// Notes where the file is, if it is oshrun that listens at the other end of `pmi_socket`.
void locate(int pmi_socket);

// These map their part when first called. They give null without oshrun, and in a forked child.
Heading* heading();
Column* own_column();

}  // namespace farside::bulletin
