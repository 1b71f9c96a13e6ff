#include "tools/oshrun/hand_over.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/text.hpp"
#include "tools/oshrun/as_pe.hpp"
#include "tools/oshrun/environment.hpp"
#include "tools/oshrun/front.hpp"
#include "tools/oshrun/program.hpp"

namespace farside::oshrun {
namespace {

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// A command's word is too short for a large cluster. The engine inherits this file, so nothing is
/// left to remove. `separator` goes between a host and its count. With none, each PE has a line.
std::string make_host_file(const Layout& hosts, const char* separator) {
  const int file = checked(::memfd_create("hosts", 0), "cannot make a host file");
  for (const Host& host : hosts) {
    const std::string line =
        separator ? host.name + separator + std::to_string(host.slots) : host.name;
    for (int lines = separator ? 1 : host.slots; lines > 0; --lines) {
      checked(::dprintf(file, "%s\n", line.c_str()), "cannot write a host file");
    }
  }
  return format("/dev/fd/%d", file);
}

struct UnitNames {
  BindTo unit;
  const char* for_srun;
  const char* for_prterun;
  const char* for_others;
};

const UnitNames& names_of(BindTo unit) {
  static constexpr std::array kNames{
      UnitNames{BindTo::kCore, "cores", "core", "core"},
      UnitNames{BindTo::kHardwareThread, "threads", "hwthread", "hwthread"},
      UnitNames{BindTo::kNuma, "ldoms", "numa", "numa"},
      UnitNames{BindTo::kPackage, "sockets", "package", "socket"},
      UnitNames{BindTo::kNone, "none", "none", "none"},
      // Open MPI's default can put all of a PE's threads on one core. Slurm's is the site's choice.
      UnitNames{BindTo::kShare, "", "none", "none"}};
  return *std::find_if(kNames.begin(), kNames.end(),
                       [&](const UnitNames& names) { return names.unit == unit; });
}

BindTo binding_of(const Options& options) {
  const BindTo bind_to = options.mapping.request(1, 1).bind_to;
  if (bind_to != BindTo::kShare) return bind_to;
  // A PE that is mapped to a part of a host must be kept there.
  switch (options.mapping.unit) {
    case Unit::kPackage: return BindTo::kPackage;
    case Unit::kNuma: return BindTo::kNuma;
    case Unit::kCore: return BindTo::kCore;
    case Unit::kHardwareThread: return BindTo::kHardwareThread;
    default: return bind_to;
  }
}

int cores_of_a_pe(const Options& options) {
  const int threads = options.mapping.bind_to == BindTo::kCore ? threads_of_a_pe(options) : 1;
  return binding_of(options) == BindTo::kNone ? 1 : options.mapping.cpus_per_pe.value_or(threads);
}

/// Without -n it would start another job, and so is refused.
void report_unmapped(const Options& options, const std::string& launcher) {
  const std::string what = "the mapping " + options.mapping.describe() + " under " + launcher;
  const std::string cure = "Use -ppn and --bind-to, or --launcher openmpi";
  if (options.mapping.per_unit &&
      (!options.pes || options.mapping.excess == Mapping::Excess::kIsRefused)) {
    refuse("cannot honour " + what, cure);
  }
  warn_of_no_effect(what, cure);
}

std::string reader_of(const Options& options) {
  return options.redirection.reader ? std::to_string(*options.redirection.reader) : "none";
}

/// For a launcher that cannot count the PEs of a unit within a host.
Layout dealt_layout(const Options& options) {
  if (!options.mapping.per_unit || !options.mapping.is_within_hosts() || options.parts.size() > 1) {
    return options.layout;
  }
  return list_of(options.layout).deal(options.pes.value_or(0));
}

/// No engine takes a fraction.
template <class Duration>
std::string rounded_up(Seconds time) {
  return std::to_string(std::chrono::ceil<Duration>(time).count());
}

/// Those that describe this machine stay here, and the engine passes on its own by itself.
bool travels(std::string_view variable, const Options& options) {
  const auto is_it = [&](const auto& given) { return given.first == variable; };
  if (std::any_of(options.variables.begin(), options.variables.end(), is_it)) return true;
  for (const char* prefix : {"SSH_", "OMPI_", "PRTE_", "PMIX_"}) {
    if (variable.starts_with(prefix)) return false;
  }
  return variable != "HOSTNAME" && variable != "HOST" && variable != "DISPLAY" && variable != "_";
}

Words places_for_srun(const Options& options) {
  const Mapping& mapping = options.mapping;
  if (mapping.is_within_hosts()) report_unmapped(options, "srun");
  if (!options.layout.empty()) {
    return {"--distribution=arbitrary", "--nodelist=" + make_host_file(dealt_layout(options), "*")};
  }
  const bool alternates = mapping.alternates(Unit::kHost);
  if (!mapping.per_host()) return alternates ? Words{"--distribution=cyclic"} : Words();

  const int each = *mapping.per_host();
  const int allocated = slurm_node_count();
  if (allocated > 0 && options.pes) mapping.check_room(*options.pes, allocated);
  const int pes = options.pes.value_or(each * std::max(allocated, 1));
  const int shares = (pes + each - 1) / each;
  const int nodes = allocated > 0 ? std::min(shares, allocated) : shares;
  // The allocation's own counts, which srun finds in its environment, must not apply.
  return {format("--nodes=%d", nodes), format("--ntasks=%d", pes),
          format("--ntasks-per-node=%d", (shares + nodes - 1) / nodes * each),
          alternates ? "--distribution=cyclic" : format("--distribution=plane=%d", each)};
}

Words options_for_srun(const Engine& engine, const Options& options) {
  Words words{"--mpi=" + slurm_protocol(engine.path), "--export=ALL",
              "--input=" + reader_of(options), "--kill-on-bad-exit=1"};
  append(words, places_for_srun(options));
  std::string binding = names_of(binding_of(options)).for_srun;
  if (options.report_bindings) binding.insert(0, binding.empty() ? "verbose" : "verbose,");
  if (!binding.empty()) words.push_back("--cpu-bind=" + binding);
  if (const int cores = cores_of_a_pe(options); cores > 1) {
    words.push_back(format("--cpus-per-task=%d", cores));
  }
  if (!options.tag.empty()) words.emplace_back("--label");
  if (options.timeout)
    words.push_back("--time=" + rounded_up<std::chrono::minutes>(*options.timeout));
  return words;
}

Words places_for_open_mpi(const Options& options, const char* package_name) {
  const Mapping& mapping = options.mapping;
  std::string policy = mapping.describe(package_name);
  const Layout& hosts = options.layout;
  const bool is_open = hosts.empty() || (mapping.is_within_hosts() && round_of(hosts) == hosts);
  if (!is_open) {
    if (mapping.is_within_hosts())
      warn_of_no_effect("the mapping " + policy, "Name each host once");
    policy = "slot";
  }
  if (mapping.unit == Unit::kSlot) policy = "slot";
  const bool repeats_hosts = round_of(hosts) != hosts;
  if (repeats_hosts) policy = "seq";
  policy += mapping.may_oversubscribe ? ":OVERSUBSCRIBE" : ":NOOVERSUBSCRIBE";
  if (const int cores = cores_of_a_pe(options); cores > 1) policy += format(":PE=%d", cores);
  Words words{"--map-by", policy};
  if (is_open && mapping.rank_by) {
    const bool is_by_slot = !mapping.alternates(Unit::kHost) && !mapping.alternates(mapping.unit);
    append(words,
           {"--rank-by",
            Mapping{.unit = is_by_slot ? Unit::kSlot : *mapping.rank_by}.describe(package_name)});
  }
  if (mapping.counts_hardware_threads) words.emplace_back("--use-hwthread-cpus");
  if (!hosts.empty())
    append(words, {"--hostfile", make_host_file(hosts, repeats_hosts ? nullptr : " slots=")});
  return words;
}

/// prterun grew out of Open MPI's mpirun, and has renamed a few options.
Words options_for_open_mpi(const Engine& engine, const Options& options) {
  const bool is_prterun = engine.launcher == Launcher::kPrterun;
  const UnitNames& unit = names_of(binding_of(options));
  std::string binding = is_prterun ? unit.for_prterun : unit.for_others;
  if (binding != "none") binding += ":overload-allowed";
  Words words{"--bind-to", binding};
  append(words, places_for_open_mpi(options, is_prterun ? "package" : "socket"));
  if (options.redirection.reader != 0) append(words, {"--stdin", reader_of(options)});
  if (options.report_bindings) {
    append(words, is_prterun ? Words{"--display", "bind"} : Words{"--report-bindings"});
  }
  if (!options.tag.empty()) {
    append(words, is_prterun ? Words{"--output", "tag"} : Words{"--tag-output"});
  }
  if (options.timeout)
    append(words, {"--timeout", rounded_up<std::chrono::seconds>(*options.timeout)});
  // Names only, since any user can read a command line.
  for (const std::string& variable : variable_names()) {
    if (travels(variable, options)) append(words, {"-x", variable});
  }
  return words;
}

Words places_for_hydra(const Options& options) {
  const Mapping& mapping = options.mapping;
  Words words;
  if (mapping.is_within_hosts() && mapping.alternates(mapping.unit) && !mapping.per_unit) {
    words = {"-map-by", mapping.describe()};
  } else if (mapping.is_within_hosts()) {
    report_unmapped(options, "Hydra");
  }
  if (const Layout layout = dealt_layout(options); !layout.empty()) {
    // Hydra goes round its hosts. It would take one that is listed twice for two.
    append(words, {"-f", make_host_file(round_of(layout).value_or(layout), ":")});
  } else if (mapping.per_host() || mapping.alternates(Unit::kHost)) {
    if (mapping.per_host() && mapping.alternates(Unit::kHost)) {
      warn_of_no_effect("--rank-by node under Hydra", "Name the hosts");
    }
    append(words, {"-ppn", std::to_string(mapping.per_host().value_or(1))});
  }
  return words;
}

Words options_for_hydra(const Options& options) {
  if (options.redirection.reader.value_or(0) != 0) {
    refuse("Hydra gives the standard input only to PE 0", "Use --launcher openmpi or srun");
  }
  std::string binding = names_of(binding_of(options)).for_others;
  if (const int cores = cores_of_a_pe(options); cores > 1) binding += format(":%d", cores);
  Words words{"-genvall", "-bind-to", binding};
  append(words, places_for_hydra(options));
  if (options.report_bindings) ::setenv("HYDRA_TOPO_DEBUG", "1", 1);
  if (!options.tag.empty()) {
    append(words, options.tag == kUsualTag ? Words{"-prepend-rank"}
                                           : Words{"-prepend-pattern", options.tag});
  }
  if (options.timeout) {
    ::setenv("MPIEXEC_TIMEOUT", rounded_up<std::chrono::seconds>(*options.timeout).c_str(), 1);
  }
  return words;
}

Words options_for(const Engine& engine, const Options& options) {
  switch (engine.launcher) {
    case Launcher::kSrun: return options_for_srun(engine, options);
    case Launcher::kHydra: return options_for_hydra(options);
    default: return options_for_open_mpi(engine, options);
  }
}

/// Empty where the engine's own variables tell a PE who shares its host.
Layout layout_for_pes(const Engine& engine, const Options& options) {
  if (engine.launcher == Launcher::kHydra) {
    return round_of(options.layout) ? Layout() : options.layout;
  }
  const bool is_known = !options.mapping.per_unit || !options.mapping.is_within_hosts();
  return engine.launcher == Launcher::kPrterun && is_known ? options.layout : Layout();
}

}  // namespace

void hand_over(const Engine& engine, const Options& options) {
  Words command{engine.path};
  append(command, options_for(engine, options));
  if (options.pes) append(command, {"-n", std::to_string(*options.pes)});
  append(command, {std::filesystem::read_symlink("/proc/self/exe"), std::string(kAsPeOption)});
  append(command, describe_for_pes(options, layout_for_pes(engine, options)));
  throw refusal_to_execute(engine.path, execute(command));
}

int hand_over_and_wait(const Engine& engine, const Options& options) {
  std::signal(SIGCHLD, SIG_DFL);
  const sigset_t signals = handled_signals();
  sigset_t before;
  ::sigprocmask(SIG_BLOCK, &signals, &before);
  const pid_t child = checked(::fork(), "cannot start a process");
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    ::sigprocmask(SIG_SETMASK, &before, nullptr);
    hand_over(engine, options);
  }
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info{};
    const int signal = ::sigwaitinfo(&signals, &info);
    // What the terminal sends, the engine has had too.
    if (signal > 0 && signal != SIGCHLD && info.si_code != SI_KERNEL) ::kill(child, signal);
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : status_for_signal(WTERMSIG(status));
}

}  // namespace farside::oshrun
