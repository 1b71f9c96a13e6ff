#include "tools/oshrun/mapping.hpp"

#include <cstdio>

#include "base/text.hpp"
#include "tools/oshrun/hosts.hpp"
#include "tools/oshrun/system.hpp"

namespace farside::oshrun {
namespace {

constexpr const char* kUnits = "Use slot, node, package, numa, core or hwthread";

std::optional<Unit> unit_named(std::string_view name) {
  if (name == "slot") return Unit::kSlot;
  if (name == "node") return Unit::kHost;
  if (name == "package" || name == "socket") return Unit::kPackage;
  if (name == "numa") return Unit::kNuma;
  if (name == "core") return Unit::kCore;
  if (name == "hwthread") return Unit::kHardwareThread;
  return std::nullopt;
}

int read_positive(const std::string& option, std::string_view text) {
  const std::int64_t count = parse_integer(text).value_or(0);
  if (count < 1 || count > kMaxClusterPes) {
    refuse(option + " has the count '" + std::string(text) + "'", "Give it a number above 0");
  }
  return static_cast<int>(count);
}

/// Open MPI has put both colons and commas between them. There is at least one.
Words fields_of(const std::string& text) {
  std::string list = lower_case(text);
  std::replace(list.begin(), list.end(), ',', ':');
  Words fields;
  if (trim(list).empty() || trim(list).starts_with(':')) fields.emplace_back("slot");
  for (const std::string_view field : split(list, ':')) fields.emplace_back(field);
  return fields;
}

}  // namespace

void warn_of_no_effect(const std::string& what, const std::string& cure) {
  std::fprintf(stderr, "oshrun: warning: %s has no effect.\n  %s.\n", what.c_str(), cure.c_str());
}

void Mapping::read_map_by(const std::string& text) {
  const std::string option = "--map-by " + text;
  Words fields = fields_of(text);
  per_unit.reset();
  if (fields.front() == "ppr") {
    if (fields.size() < 3) refuse(option + " is not complete", "Write it as in ppr:4:node");
    per_unit = read_positive(option, fields[1]);
    excess = Excess::kIsReported;
    fields.erase(fields.begin(), fields.begin() + 2);
  }
  unit = unit_named(fields.front()).value_or(Unit::kSlot);
  if (!unit_named(fields.front()) || (per_unit && unit == Unit::kSlot)) {
    warn_of_no_effect("'" + fields.front() + "' in " + option, kUnits);
  }
  // Cores fill in order, as slots do.
  if (unit == Unit::kCore && !per_unit) unit = Unit::kSlot;

  for (const std::string& field : std::span(fields).subspan(1)) {
    if (field.starts_with("pe=")) {
      read_cpus_per_pe(option, field.substr(3));
    } else if (field == "oversubscribe" || field == "nooversubscribe") {
      may_oversubscribe = field == "oversubscribe";
    } else if (field == "hwtcpus" || field == "corecpus") {
      counts_hardware_threads = field == "hwtcpus";
    } else {
      warn_of_no_effect("'" + field + "' in " + option,
                        "Use PE=N, HWTCPUS, CORECPUS, OVERSUBSCRIBE or NOOVERSUBSCRIBE");
    }
  }
}

void Mapping::read_rank_by(const std::string& text) {
  const Words fields = fields_of(text);
  rank_by = fields.front() == "fill" ? Unit::kSlot : unit_named(fields.front());
  if (!rank_by || fields.size() > 1) {
    warn_of_no_effect("'" + fields.back() + "' in --rank-by " + text, kUnits);
  } else if ((rank_by == Unit::kPackage || rank_by == Unit::kNuma) && rank_by != unit) {
    warn_of_no_effect("--rank-by " + text, "Give --map-by the same unit");
  }
}

bool Mapping::is_binding(const std::string& text) {
  const std::string name = fields_of(text).front();
  const Unit named = unit_named(name).value_or(Unit::kSlot);
  return name == "none" || (named != Unit::kSlot && named != Unit::kHost);
}

void Mapping::read_bind_to(const std::string& text) {
  if (!is_binding(text)) {
    refuse("cannot bind to '" + text + "'", "Use core, hwthread, numa, package or none");
  }
  const Words fields = fields_of(text);
  const std::optional<Unit> named = unit_named(fields.front());
  bind_to = named == Unit::kCore             ? BindTo::kCore
            : named == Unit::kHardwareThread ? BindTo::kHardwareThread
            : named == Unit::kNuma           ? BindTo::kNuma
            : named == Unit::kPackage        ? BindTo::kPackage
                                             : BindTo::kNone;
  // Hydra's count. Open MPI's qualifiers, such as overload-allowed, permit what is always done
  // here.
  if (parse_integer(fields.back()).value_or(1) == 1) return;
  if (bind_to == BindTo::kCore || bind_to == BindTo::kHardwareThread) {
    read_cpus_per_pe("--bind-to " + text, fields.back());
  } else {
    warn_of_no_effect("the count in --bind-to " + text, "Give one only with core or hwthread");
  }
}

void Mapping::read_count(const std::string& option, const std::string& text, Unit of, Excess rule) {
  per_unit = read_positive(option, text);
  unit = of;
  excess = rule;
}

void Mapping::read_cpus_per_pe(const std::string& option, const std::string& text) {
  cpus_per_pe = read_positive(option, text);
}

void Mapping::check_room(int pes, int units) const {
  const std::int64_t room = std::int64_t{units} * per_unit.value_or(0);
  if (!per_unit || unit == Unit::kSlot || pes <= room || excess == Excess::kGoesRound) return;
  const std::string mistake = format("the mapping %s has room for %jd PEs, not for %d",
                                     describe().c_str(), std::intmax_t{room}, pes);
  if (excess == Excess::kIsRefused) refuse(mistake, "Start fewer, or name more hosts");
  std::fprintf(stderr, "oshrun: warning: %s. The rest go round again.\n", mistake.c_str());
}

void Mapping::check_slots(int pes, int slots) const {
  if (may_oversubscribe || pes <= slots) return;
  refuse(format("%d PEs would oversubscribe %d slots", pes, slots),
         "Start fewer, or allow it with --oversubscribe");
}

std::string Mapping::describe(const char* package_name) const {
  const char* name = package_name;
  for (const char* other : {"slot", "node", "numa", "core", "hwthread"}) {
    if (unit_named(other) == unit) name = other;
  }
  return per_unit ? format("ppr:%d:%s", *per_unit, name) : name;
}

Request Mapping::request(int pes, int threads) const {
  Request request{.pes = pes,
                  .bind_to = bind_to,
                  .threads = cpus_per_pe.value_or(threads),
                  .unit = is_within_hosts() ? unit : Unit::kSlot,
                  .per_unit = per_unit,
                  .alternates = alternates(unit)};
  if (bind_to == BindTo::kShare && cpus_per_pe) {
    request.bind_to = counts_hardware_threads ? BindTo::kHardwareThread : BindTo::kCore;
  }
  return request;
}

}  // namespace farside::oshrun
