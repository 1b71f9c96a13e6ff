#include "tools/oshrun/shuffle.hpp"

#include <algorithm>
#include <cstdio>
#include <random>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "tools/oshrun/program.hpp"
#include "transport/unruly/seed.hpp"

namespace farside::oshrun {

void arrange_shuffle(Options& options) {
  const Layout& hosts = options.layout;
  if (hosts.size() > 1 && options.launcher != Launcher::kLocal &&
      !std::all_of(hosts.begin(), hosts.end(), is_this_machine)) {
    refuse("--shuffle is for a job on one machine, and this one has several hosts",
           "Name no hosts: each PE is a node of its own anyway");
  }
  const std::string transport = find_setting("transport")->variable();
  for (const auto& [name, value] : options.variables) {
    if (name != transport) continue;
    refuse("--shuffle takes the place of the transport " + value, "Give only one of the two");
  }
  const std::string& program = options.parts.front().command.front();
  if (parse_integer(program) && !is_program(program)) {
    refuse("'" + program + "' is no program", "If it is the seed, write --shuffle=" + program);
  }

  const std::uint32_t seed = options.shuffle_seed.value_or(std::random_device()());
  if (!options.shuffle_seed) std::fprintf(stderr, "oshrun: running with --shuffle=%u.\n", seed);
  options.variables.emplace_back(transport, "unruly");
  options.variables.emplace_back(unruly::kSeedVariable, std::to_string(seed));
}

}  // namespace farside::oshrun
