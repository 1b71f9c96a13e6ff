#include "transport/net/device_choice.hpp"

#include <vector>

#include "base/diagnostics.hpp"
#include "base/text.hpp"

namespace farside::net {
namespace {

enum Ability : unsigned { kOpens = 1, kHasAtomics = 2 };

unsigned abilities_of(const Device* device) {
  if (!device) return 0;
  return device->traits().has_atomics ? kOpens | kHasAtomics : kOpens;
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

DeviceChoice choose_device(const char* routine, Host& host, ProcessManager& manager,
                           const std::string& key_prefix) {
  const Settings& settings = host.settings();
  const bool automatic = settings.transport.automatic;
  std::vector<std::string> names{settings.transport.network};
  if (automatic) names.assign(kComponentNames.begin(), kComponentNames.end());

  std::string refusals;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string& name = names[i];
    std::unique_ptr<Device> device;
    std::string refusal = "another PE cannot use it.";
    try {
      device = find_component<Component>(name).open(host);
    } catch (const Unusable& unusable) {
      refusal = unusable.what();
      if (!automatic)
        fatal(routine, "transport %s cannot be used: %s", name.c_str(), refusal.c_str());
    }
    const unsigned common =
        manager.common_bits(format("%s-%zu", key_prefix.c_str(), i), abilities_of(device.get()));
    if ((common & kOpens) != 0) {
      const bool atomics =
          chooses_device_atomics(routine, name, settings.atomics, (common & kHasAtomics) != 0);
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
