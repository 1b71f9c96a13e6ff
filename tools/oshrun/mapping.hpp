// What --map-by, --rank-by, --bind-to and their relatives ask for.
#pragma once

#include <optional>
#include <string>

#include "tools/oshrun/placement.hpp"

namespace farside::oshrun {

struct Mapping {
  /// What happens to more PEs than `per_unit` has room for.
  enum class Excess { kGoesRound, kIsReported, kIsRefused };

  Unit unit = Unit::kSlot;
  std::optional<int> per_unit = {};  ///< Without it, the units take turns.
  Excess excess = Excess::kGoesRound;
  std::optional<Unit> rank_by = {};
  BindTo bind_to = BindTo::kShare;
  std::optional<int> cpus_per_pe = {};
  bool counts_hardware_threads = false;
  bool may_oversubscribe = true;

  bool operator==(const Mapping&) const = default;

  std::optional<int> per_host() const { return unit == Unit::kHost ? per_unit : std::nullopt; }
  bool is_within_hosts() const { return unit != Unit::kSlot && unit != Unit::kHost; }
  /// Whether consecutive PEs are on different ones.
  bool alternates(Unit between) const {
    return rank_by ? rank_by == between : unit == between && !per_unit;
  }

  static bool is_binding(const std::string& text);

  // These take an option's value. They throw a Refusal for a mistake.
  void read_map_by(const std::string& text);
  void read_rank_by(const std::string& text);
  void read_bind_to(const std::string& text);
  void read_count(const std::string& option, const std::string& text, Unit of, Excess rule);
  void read_cpus_per_pe(const std::string& option, const std::string& text);

  /// Applies `excess` to `pes` PEs on so many `units`.
  void check_room(int pes, int units) const;
  /// Applies `may_oversubscribe`.
  void check_slots(int pes, int slots) const;

  /// As Open MPI writes it, such as "ppr:2:socket".
  std::string describe(const char* package_name = "socket") const;

  /// With the binding that the other options imply.
  Request request(int pes, int threads) const;
};

/// For an option that working scripts have, and that therefore cannot be refused.
void warn_of_no_effect(const std::string& what, const std::string& cure);

}  // namespace farside::oshrun
