// The hosts of a job: how people list them, and how many PEs each gets.
#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace farside::oshrun {

inline constexpr int kMaxClusterPes = 1 << 24;

struct Host {
  std::string name;  ///< Safe as a word of a command: never an option, and plain to a shell.
  int slots;

  std::strong_ordering operator<=>(const Host&) const = default;
};

/// A host that is named again keeps its first place, and gains slots. A mistake throws a Refusal.
class HostList {
 public:
  /// `origin` tells the user where the text is from.
  void add(std::string_view text, const std::string& origin);
  void add_file(const std::string& path);

  bool empty() const { return hosts_.empty(); }
  int size() const { return static_cast<int>(hosts_.size()); }
  int slots() const { return slots_; }

  /// Fills the slots in order, as often as it takes. A host that gets no PE is left out.
  std::vector<Host> deal(int pes) const;

 private:
  void add_entry(std::string_view entry, const std::string& place);

  std::vector<Host> hosts_;
  std::unordered_map<std::string, std::size_t> index_of_name_;
  int slots_ = 0;
};

/// By the name alone, since a name server may be slow.
bool is_this_machine(const Host& host);

}  // namespace farside::oshrun
