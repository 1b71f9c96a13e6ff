#include "runtime/claims.hpp"

#include <array>
#include <cstring>
#include <string_view>

namespace farside {
namespace {

using Header = std::array<std::uint64_t, 2>;

}  // namespace

std::string Claim::to_payload() const {
  const Header header{number, seal};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + description;
}

void Claims::deposit(std::uint64_t group, Bytes payload) {
  Header header{};
  if (payload.size() < sizeof header) return;
  std::memcpy(&header, payload.data(), sizeof header);
  const std::string_view all(reinterpret_cast<const char*>(payload.data()), payload.size());

  const std::lock_guard lock(mutex_);
  auto& claims = by_group_[group];
  claims[header[0]] = {header[0], header[1], std::string(all.substr(sizeof header))};
  if (claims.size() > kMostKept) claims.erase(claims.begin());
}

std::optional<Claim> Claims::find(std::uint64_t group, std::uint64_t number) const {
  const std::lock_guard lock(mutex_);
  const auto claims = by_group_.find(group);
  if (claims == by_group_.end() || !claims->second.contains(number)) return std::nullopt;
  return claims->second.at(number);
}

void Claims::forget(std::uint64_t group) {
  const std::lock_guard lock(mutex_);
  by_group_.erase(group);
}

}  // namespace farside
