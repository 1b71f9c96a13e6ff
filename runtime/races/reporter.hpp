// Puts a race into words: the memory, the two accesses, and the cure.
#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "runtime/races/shared_state.hpp"

namespace farside::races {

struct Race {
  Access earlier;
  Access later;
  Piece piece;
};

class Reporter {
 public:
  /// `pe` is this one's place among `states`.
  Reporter(int pe, int job_pe, const SharedStates& states, bool stops_at_first)
      : pe_(pe), job_pe_(job_pe), states_(states), stops_at_first_(stops_at_first) {}

  void name(int pe, Range memory, const char* noun, SiteNumber site) {
    names_[{pe, memory}] = {noun, site};
  }
  void unname(int pe, Range memory) { names_.erase({pe, memory}); }

  /// Each pair of sites counts once.
  void note(const Race& race);
  /// Prints those, or ends the job. It is slow, so no shadow is locked. `clock` is this PE's.
  void report_noted(Clock clock) {
    if (!noted_.empty()) report(clock);
  }

 private:
  struct Name {
    const char* noun;
    SiteNumber site;
  };

  const SharedState& state_of(int pe) const { return *states_[static_cast<std::size_t>(pe)]; }
  const Site& site_of(const Access& access) const {
    return state_of(access.pe)->sites[access.site];
  }
  int job_pe(int pe) const { return pe == pe_ ? job_pe_ : pe; }

  void report(Clock clock);
  std::string describe_memory(const Race& race) const;
  std::string describe(const Access& access) const;
  std::string cure_for(const Race& race, Clock clock) const;

  const int pe_;
  const int job_pe_;
  const SharedStates& states_;
  const bool stops_at_first_;
  std::map<std::pair<int, Range>, Name> names_;
  std::set<std::tuple<int, SiteNumber, SiteNumber>> known_;
  std::vector<Race> noted_;
};

}  // namespace farside::races
