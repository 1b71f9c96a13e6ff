// oshrun: starts the PEs of a job on this machine, and sees them to their end. It hands a job on
// several hosts to another launcher.

#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <new>

#include "base/machine.hpp"
#include "base/text.hpp"
#include "tools/oshrun/as_pe.hpp"
#include "tools/oshrun/core_claims.hpp"
#include "tools/oshrun/environment.hpp"
#include "tools/oshrun/hand_over.hpp"
#include "tools/oshrun/job.hpp"
#include "tools/oshrun/options.hpp"
#include "tools/oshrun/profile.hpp"
#include "tools/oshrun/shuffle.hpp"

namespace farside::oshrun {
namespace {

/// `ulimit -s` is meant for the PEs. It may be too small for oshrun's threads, or too large to map.
void choose_stack_of_threads() {
  constexpr std::size_t kStackBytes = std::size_t{2} << 20;
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, kStackBytes);
  ::pthread_setattr_default_np(&attributes);
  ::pthread_attr_destroy(&attributes);
}

void check_reader(const Options& options, int pes) {
  if (options.redirection.reader.value_or(0) < pes) return;
  refuse(format("--stdin %d names no PE of %d", *options.redirection.reader, pes),
         "The first PE's number is 0");
}

int count_pes_here(const Options& options, const std::vector<Core>& cores,
                   std::optional<double> quota) {
  const Mapping& mapping = options.mapping;
  const int hosts = std::max(1, static_cast<int>(options.layout.size()));
  const int units = count_units(cores, mapping.unit);
  const int slots =
      default_pe_count(mapping.counts_hardware_threads ? hardware_threads(cores) : cores, quota);
  const std::int64_t pes = options.pes ? *options.pes
                           : mapping.per_unit
                               ? std::int64_t{*mapping.per_unit} * units * hosts
                               : std::clamp(slots / mapping.cpus_per_pe.value_or(1), 1, kMaxPes);
  if (pes > kMaxPes) refuse_pe_count(std::to_string(pes));
  // Named hosts have had their checks.
  if (options.layout.empty() || mapping.is_within_hosts()) {
    mapping.check_room(static_cast<int>(pes), units * hosts);
  }
  if (options.layout.empty()) mapping.check_slots(static_cast<int>(pes), slots);
  return static_cast<int>(pes);
}

int run_here(const Options& options) {
  Spawner spawner(options.parts, options.redirection);
  Front front;

  const Mapping& mapping = options.mapping;
  const bool needs_cores = !options.pes || mapping != Mapping{.bind_to = BindTo::kNone};
  const std::vector<Core> cores = needs_cores ? usable_cores() : std::vector<Core>();
  const std::optional<double> quota = processor_quota();
  const int pes = count_pes_here(options, cores, quota);
  check_reader(options, pes);
  spawner.make_room(static_cast<std::size_t>(pes));

  Job job(front, static_cast<std::size_t>(pes), {options.tag, options.timeout, checks_fully()});
  {
    CoreClaims claims;  // Given up before the wait for a slow reader.
    Request request = mapping.request(pes, threads_of_a_pe(options));
    request.quota = quota;
    const Placement placement = claims.place_and_claim(cores, request);
    for (int pe = 0; options.report_bindings && pe < pes; ++pe) {
      std::fprintf(stderr, "oshrun: %s.\n", describe_binding(placement, pe).c_str());
    }
    job.run(spawner, placement);
  }
  return job.finish();
}

/// Nothing if any engine will do.
std::optional<Launcher> choose_launcher(const Options& options) {
  if (options.launcher) return options.launcher;
  const Layout& hosts = options.layout;
  const bool is_here = std::all_of(hosts.begin(), hosts.end(), is_this_machine);
  if (is_in_slurm_allocation() && (hosts.empty() || !is_here)) return Launcher::kSrun;
  return is_here ? std::optional(Launcher::kLocal) : std::nullopt;
}

int launch(const Options& options) {
  if (options.pes) check_reader(options, *options.pes);
  prepare_environment(options);
  redirect_job(options.redirection);
  const std::optional<Launcher> launcher = choose_launcher(options);
  const bool is_local = launcher == Launcher::kLocal;
  if (is_local && !options.launcher && options.layout.empty()) {
    warn_of_unused_slurm_nodes(options.pes.value_or(1));
  }
  if (!options.profile_page) {
    if (is_local) return run_here(options);
    hand_over(find_engine(launcher), options);
  }

  const Profile profile(options.parts.front().command.front(), *options.profile_page);
  const int status =
      is_local ? run_here(options) : hand_over_and_wait(find_engine(launcher), options);
  return profile.report() ? status : std::max(status, 1);
}

}  // namespace
}  // namespace farside::oshrun

int main(int argc, char** argv) {
  using namespace farside::oshrun;
  choose_stack_of_threads();
  try {
    if (argc > 1 && argv[1] == kAsPeOption) run_as_pe({argv + 2, argv + argc});
    auto options = parse_options({argv + 1, argv + argc});
    if (options && options->shuffles) arrange_shuffle(*options);
    return options ? launch(*options) : 0;
  } catch (const Refusal& refusal) {
    std::fprintf(stderr, "oshrun: %s\n", refusal.what());
    return refusal.status;
  } catch (const std::bad_alloc&) {
    std::fputs("oshrun: memory ran out.\n  Raise the limit on address space (ulimit -v).\n",
               stderr);
    return 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "oshrun: %s.\n", error.what());
    return 1;
  }
}
