#include "base/machine.hpp"

#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/export.hpp"
#include "base/text.hpp"

namespace farside {
namespace {

/// The number in word `position` of a one-line file.
std::optional<std::int64_t> number_in(const std::string& path, std::size_t position = 0) {
  const std::string text = read_file(path).value_or("");
  const auto words = split(text, ' ');
  return position < words.size() ? parse_integer(words[position]) : std::nullopt;
}

/// The number after `label` in a table such as /proc/meminfo.
std::optional<std::int64_t> labelled_number(std::string_view table, std::string_view label) {
  for (const std::string_view line : split(table, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() > 1 && words[0] == label) return parse_integer(words[1]);
  }
  return std::nullopt;
}

/// The folders of the process's cgroups for `controller`, in both versions, with their ancestors.
std::vector<std::string> cgroup_folders(const std::string& root, std::string_view controller) {
  std::vector<std::string> folders;
  const std::string table = read_file(root + "/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(table, '\n')) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const auto controllers = split(line.substr(first + 1, second - first - 1), ',');
    std::string mount = root + "/sys/fs/cgroup";
    if (!controllers.empty()) {
      if (std::count(controllers.begin(), controllers.end(), controller) == 0) continue;
      mount.append("/").append(controller);
    }
    for (std::string path(line.substr(second + 1)); path.size() > 1 && path.front() == '/';
         path.erase(path.rfind('/'))) {
      folders.push_back(mount + path);
    }
    folders.push_back(mount);
  }
  return folders;
}

struct MemoryFiles {
  const char* limit;
  const char* usage;
  const char* inactive_cache;
  const char* active_cache;
};
constexpr MemoryFiles kVersion1{"/memory.limit_in_bytes", "/memory.usage_in_bytes",
                                "total_inactive_file", "total_active_file"};
constexpr MemoryFiles kVersion2{"/memory.max", "/memory.current", "inactive_file", "active_file"};

std::optional<std::int64_t> cgroup_room(const std::string& folder, const MemoryFiles& files) {
  const auto limit = number_in(folder + files.limit);
  if (!limit) return std::nullopt;
  const std::string statistics = read_file(folder + "/memory.stat").value_or("");
  const std::int64_t reclaimable = labelled_number(statistics, files.inactive_cache).value_or(0) +
                                   labelled_number(statistics, files.active_cache).value_or(0);
  const std::int64_t held = number_in(folder + files.usage).value_or(0) - reclaimable;
  return *limit - std::clamp<std::int64_t>(held, 0, *limit);
}

}  // namespace

FARSIDE_CORE_API std::size_t page_size() { return static_cast<std::size_t>(::getpagesize()); }

std::string host_name() {
  utsname names{};
  ::uname(&names);
  return names.nodename;
}

std::size_t installed_memory() {
  struct sysinfo system {};
  ::sysinfo(&system);
  return (system.totalram + system.totalswap) * system.mem_unit;
}

std::optional<std::size_t> address_space_left() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  const auto pages = static_cast<std::size_t>(number_in("/proc/self/statm").value_or(0));
  return limit.rlim_cur - std::min<std::size_t>(limit.rlim_cur, pages * page_size());
}

std::size_t available_memory(const std::string& root) {
  const std::string table = read_file(root + "/proc/meminfo").value_or("");
  auto room = static_cast<std::int64_t>(installed_memory());
  if (const auto kibibytes = labelled_number(table, "MemAvailable:")) {
    room = (*kibibytes + labelled_number(table, "SwapFree:").value_or(0)) * 1024;
  }
  for (const std::string& folder : cgroup_folders(root, "memory")) {
    for (const MemoryFiles& files : {kVersion1, kVersion2}) {
      room = std::min(room, cgroup_room(folder, files).value_or(room));
    }
  }
  return static_cast<std::size_t>(room);
}

std::optional<double> processor_quota(const std::string& root) {
  std::optional<double> tightest;
  const auto consider = [&](std::optional<std::int64_t> quota, std::optional<std::int64_t> period) {
    if (quota.value_or(0) <= 0 || period.value_or(0) <= 0) return;
    const double share = static_cast<double>(*quota) / static_cast<double>(*period);
    tightest = std::min(share, tightest.value_or(share));
  };
  for (const std::string& folder : cgroup_folders(root, "cpu")) {
    consider(number_in(folder + "/cpu.max", 0), number_in(folder + "/cpu.max", 1));
    consider(number_in(folder + "/cpu.cfs_quota_us"), number_in(folder + "/cpu.cfs_period_us"));
  }
  return tightest;
}

}  // namespace farside
