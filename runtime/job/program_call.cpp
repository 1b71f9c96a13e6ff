#include "runtime/job/program_call.hpp"

#include <cstdlib>
#include <map>
#include <mutex>
#include <new>

#include "runtime/races/sites.hpp"

namespace farside {
namespace {

constinit std::mutex mutex;

/// Its pages are touched only as it fills. It is never freed, since exit handlers may still call.
races::SiteTable& table() {
  static auto* const memory =
      static_cast<races::SiteTable*>(std::calloc(1, sizeof(races::SiteTable)));
  if (!memory) throw std::bad_alloc();
  return *memory;
}

}  // namespace

ProgramCall::ProgramCall(const char* routine) : routine_(routine) {
  static auto* const sites = new races::Sites(table());
  const std::lock_guard lock(mutex);
  site_ = sites->of_call(routine);
}

std::string ProgramCall::describe() const {
  static auto* const places = new std::map<std::uint16_t, std::string>;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = places->try_emplace(site_);
  if (is_new) entry->second = table()[site_].place.describe();
  const std::string& place = entry->second;
  return place.empty() ? routine_ : routine_ + (' ' + place);
}

}  // namespace farside
