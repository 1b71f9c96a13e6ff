// oshrun: starts the PEs of a job on this machine, and sees them to their end.

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/machine.hpp"
#include "base/text.hpp"
#include "tools/oshrun/core_claims.hpp"
#include "tools/oshrun/job.hpp"
#include "tools/oshrun/options.hpp"

namespace farside::oshrun {
namespace {

/// OMP_NUM_THREADS has a count for each level of nesting. The outermost sets the team's size.
int threads_of_a_pe() {
  const char* text = std::getenv("OMP_NUM_THREADS");
  const auto levels = split(text ? text : "", ',');
  const std::int64_t count = levels.empty() ? 1 : parse_integer(levels.front()).value_or(1);
  return static_cast<int>(std::clamp<std::int64_t>(count, 1, 1 << 20));
}

int launch(const Options& options) {
  prepare_environment(options);
  Spawner spawner(options.command);
  Front front;

  const bool needs_cores = !options.pes || options.bind_to != BindTo::kNone;
  const std::vector<Core> cores = needs_cores ? usable_cores() : std::vector<Core>();
  const std::optional<double> quota = processor_quota();
  const int pes = options.pes.value_or(std::min(default_pe_count(cores, quota), kMaxPes));
  spawner.make_room(static_cast<std::size_t>(pes));

  Job job(front, static_cast<std::size_t>(pes), options.tag_output);
  {
    CoreClaims claims;  // Given up before the wait for a slow reader.
    const Placement placement =
        claims.place_and_claim(cores, {pes, options.bind_to, threads_of_a_pe(), quota});
    for (int pe = 0; options.report_bindings && pe < pes; ++pe) {
      std::fprintf(stderr, "oshrun: %s.\n", describe_binding(placement, pe).c_str());
    }
    job.run(spawner, placement);
  }
  return job.finish();
}

}  // namespace
}  // namespace farside::oshrun

int main(int argc, char** argv) {
  using namespace farside::oshrun;
  try {
    const auto options = parse_options({argv + 1, argv + argc});
    return options ? launch(*options) : 0;
  } catch (const Refusal& refusal) {
    std::fprintf(stderr, "oshrun: %s\n", refusal.what());
    return refusal.status;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "oshrun: %s.\n", error.what());
    return 1;
  }
}
