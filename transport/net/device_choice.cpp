#include "transport/net/device_choice.hpp"

#include <climits>
#include <filesystem>
#include <fstream>
#include <utility>
#include <vector>

#include "base/background_thread.hpp"
#include "base/diagnostics.hpp"
#include "base/text.hpp"

namespace farside::net {
namespace {

namespace fs = std::filesystem;

struct Candidate {
  std::string name;
  bool is_for_native_fabric = false;  ///< It counts only if every PE's survey finds the same one.
};

/// libfabric is the only way to Slingshot, and the best to EFA and Omni-Path.
std::vector<Candidate> automatic_candidates() {
  return {{"ofi", true}, {"verbs"}, {"ucx"}, {"udapl"}, {"ofi"}};
}
constexpr std::size_t kMostCandidates = 5;

struct Surveys {
  void merge(const Surveys& other) {
    for (std::size_t i = 0; i < fabrics.size(); ++i) fabrics[i] &= other.fabrics[i];
  }

  std::array<Fabrics, kMostCandidates> fabrics;
};

struct Vote {
  enum Ability : unsigned { kOpens = 1, kHasAtomics = 2 };

  static Vote for_device(const Traits& traits, int first_to_warn) {
    const std::size_t protocol = std::hash<std::string>{}(traits.protocol) + traits.has_rdma;
    return {kOpens | (traits.has_atomics ? kHasAtomics : 0U), first_to_warn, protocol, protocol};
  }

  /// All have a device, but they would not understand each other.
  bool is_split() const { return (abilities & kOpens) != 0 && least_protocol != most_protocol; }

  void merge(const Vote& other) {
    abilities &= other.abilities;
    first_to_warn = std::min(first_to_warn, other.first_to_warn);
    least_protocol = std::min(least_protocol, other.least_protocol);
    most_protocol = std::max(most_protocol, other.most_protocol);
  }

  unsigned abilities = 0;
  int first_to_warn = INT_MAX;
  std::size_t least_protocol = 0;
  std::size_t most_protocol = 0;
};

/// Nothing, if the folder is not there.
fs::directory_iterator entries_of(const fs::path& folder) {
  std::error_code missing;
  return {folder, missing};
}

/// The kernel is asked, since loading libfabric takes time.
bool has_native_adapter() {
  for (const auto& adapter : entries_of("/sys/class/infiniband")) {
    std::error_code none;
    const fs::path driver = fs::read_symlink(adapter.path() / "device/driver", none).filename();
    if (driver == "efa" || driver == "hfi1") return true;
  }
  return entries_of("/sys/class/cxi") != fs::directory_iterator();
}

/// Whatever the components can make of it. Empty if there is none.
std::string active_adapter() {
  for (const auto& adapter : entries_of("/sys/class/cxi")) return adapter.path().filename();
  for (const auto& adapter : entries_of("/sys/class/infiniband")) {
    for (const auto& port : entries_of(adapter.path() / "ports")) {
      std::string state;
      std::getline(std::ifstream(port.path() / "state"), state);
      if (state.ends_with("ACTIVE")) return adapter.path().filename();
    }
  }
  return {};
}

Fabrics survey(const Candidate& candidate, const Settings& settings) try {
  const bool is_native = candidate.is_for_native_fabric;
  if (is_native ? !has_native_adapter()
                : settings.transport.automatic && candidate.name != "verbs") {
    return 0;
  }
  const BlockedSignals for_the_threads_of_its_libraries;
  const Component& component = find_component<Component>(candidate.name);
  return component.survey ? component.survey(settings) : 0;
} catch (const Unusable&) {
  return 0;  // Opening it says why.
}

/// Throws `Unusable`.
std::unique_ptr<Device> open(const Candidate& candidate, Host& host, Fabrics own, Fabrics common) {
  const BlockedSignals for_the_threads_of_its_libraries;
  const Component& component = find_component<Component>(candidate.name);
  if (common == 0 && (own != 0 || candidate.is_for_native_fabric)) {
    throw Unusable(
        "not every PE has an active adapter on the same fabric.\nRun oshinfo on each node.");
  }
  return component.open(host);
}

/// Empty if there is nothing to warn of.
std::string warning_for(const Device& device, const std::string& refusals) {
  const std::string adapter = device.traits().is_on_sockets ? active_adapter() : "";
  if (adapter.empty() || refusals.empty()) return device.traits().caveat;
  return format("the job runs on TCP, though the adapter %s is active.\n%sRun oshinfo for cures.",
                adapter.c_str(), refusals.c_str());
}

[[noreturn]] void refuse_transport(const char* routine, const std::string& name,
                                   const std::string& cause) {
  fatal(routine, "transport %s%s cannot be used: %s", name.c_str(),
        name == "unruly" ? " (--shuffle)" : "", cause.c_str());
}

bool chooses_device_atomics(const char* routine, const std::string& name, AtomicsChoice choice,
                            bool all_have_them) {
  if (choice == AtomicsChoice::nic && !all_have_them) {
    fatal(routine, "atomics is nic, but not every PE's %s adapter has atomics.\nUse auto or cpu.",
          name.c_str());
  }
  return all_have_them && choice != AtomicsChoice::cpu;
}

}  // namespace

DeviceChoice choose_device(const char* routine, Host& host, Site& site, ProcessManager& manager,
                           const std::string& key_prefix) {
  const Settings& settings = host.settings();
  const bool automatic = settings.transport.automatic;
  const auto candidates =
      automatic ? automatic_candidates() : std::vector<Candidate>{{settings.transport.network}};
  Surveys own{};
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    own.fabrics.at(i) = survey(candidates[i], settings);
  }
  const Surveys common = manager.all_reduce(key_prefix + "-survey", own);

  std::string refusals;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const std::string& name = candidates[i].name;
    site.fabrics = common.fabrics[i];
    site.may_use_rdma = true;
    const bool is_ruled_out = candidates[i].is_for_native_fabric && site.fabrics == 0;
    if (is_ruled_out && !has_native_adapter()) continue;

    std::unique_ptr<Device> device;
    std::string refusal = "another PE cannot use it.";
    std::string warning;
    const auto open_and_vote = [&](const char* round) {
      Vote vote;
      try {
        device.reset();
        device = open(candidates[i], host, own.fabrics[i], site.fabrics);
        if (warning.empty()) warning = warning_for(*device, refusals);
        vote = Vote::for_device(device->traits(), warning.empty() ? INT_MAX : host.pe());
      } catch (const Unusable& unusable) {
        refusal = unusable.what();
      }
      if (!device && !automatic) refuse_transport(routine, name, refusal);
      return is_ruled_out
                 ? vote
                 : manager.all_reduce(format("%s-%zu%s", key_prefix.c_str(), i, round), vote);
    };
    Vote vote = open_and_vote("");
    if (vote.is_split()) {
      if (device->traits().has_rdma) {
        warning = format(
            "the job does without RDMA on %s, since not all PEs have the same.\n"
            "Run oshinfo on each node.",
            device->traits().name.c_str());
      }
      site.may_use_rdma = false;
      vote = open_and_vote("-again");
    }
    if (vote.is_split()) {
      vote.abilities = 0;
      refusal = "the PEs have no provider or mode of it in common.\nRun oshinfo on each node.";
      if (!automatic) refuse_transport(routine, name, refusal);
    }
    if ((vote.abilities & Vote::kOpens) != 0) {
      const bool atomics = chooses_device_atomics(routine, name, settings.atomics,
                                                  (vote.abilities & Vote::kHasAtomics) != 0);
      static bool has_warned = false;  // The library may start several times.
      if (vote.first_to_warn == host.pe() && !std::exchange(has_warned, true)) {
        warn(routine, "%s", warning.c_str());
      }
      debug("start-up", "the network is %s on %s, %s. %s do the 64-bit atomics.", name.c_str(),
            device->traits().name.c_str(),
            automatic ? "the best that all PEs can use" : "as the transport setting asks",
            atomics ? "Adapters" : "Processors");
      return {name, std::move(device), atomics};
    }
    refusal = refusal.substr(0, refusal.find('\n'));
    debug("start-up", "%s is passed over: %s", name.c_str(), refusal.c_str());
    refusals += format("%s: %s\n", name.c_str(), refusal.c_str());
  }
  fatal(routine,
        "the job spans several nodes, and no network can be used.\n%sRun oshinfo for cures.",
        refusals.c_str());
}

}  // namespace farside::net
