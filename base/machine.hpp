// What this machine, and the process's cgroups and limits, leave for the job.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/export.hpp"

namespace farside {

/// Two lines apart, because processors fetch cache lines in pairs.
inline constexpr std::size_t kFalseSharingBytes = 128;
inline constexpr std::size_t kCacheLineBytes = 64;

/// `unit` is a power of two.
constexpr std::size_t round_up(std::size_t value, std::size_t unit) {
  return (value + unit - 1) & ~(unit - 1);
}
constexpr std::size_t round_down(std::size_t value, std::size_t unit) {
  return value & ~(unit - 1);
}

std::size_t page_size();
FARSIDE_CORE_API std::string host_name();

/// Memory and swap.
std::size_t installed_memory();

/// The address space that `ulimit -v` still allows, or nothing if there is no limit.
std::optional<std::size_t> address_space_left();

// `root` is put before /proc and /sys, so that tests can describe other machines.

/// What could be filled now before the node, or one of the process's cgroups, runs out.
FARSIDE_CORE_API std::size_t available_memory(const std::string& root = "");

/// The tightest cgroup quota, in processors, or nothing if there is none.
std::optional<double> processor_quota(const std::string& root = "");

}  // namespace farside
