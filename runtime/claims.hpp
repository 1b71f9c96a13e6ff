// What waiting PEs have said about their collective calls. See `Meeting`.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "transport/transport.hpp"

namespace farside {

/// A PE's account of one of its calls on a group. It stays true, however old it is.
struct Claim {
  std::uint64_t number;  ///< Of the call, among those on the group.
  std::uint64_t seal;
  std::string description;

  std::string to_payload() const;
};

/// For each group, the latest claims of the member before this one.
class Claims {
 public:
  static constexpr std::uint64_t kMostKept = 32;

  void deposit(std::uint64_t group, Bytes payload);
  std::optional<Claim> find(std::uint64_t group, std::uint64_t number) const;
  void forget(std::uint64_t group);

 private:
  mutable std::mutex mutex_;
  std::unordered_map<std::uint64_t, std::map<std::uint64_t, Claim>> by_group_;
};

}  // namespace farside
