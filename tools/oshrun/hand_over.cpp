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
#include "tools/oshrun/environment.hpp"
#include "tools/oshrun/front.hpp"
#include "tools/oshrun/profile.hpp"
#include "tools/oshrun/program.hpp"

namespace farside::oshrun {
namespace {

constexpr char kDisguise = '+';

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// A command's word is too short for a large cluster. The engine inherits this file, so nothing is
/// left to remove. `separator` goes between a host and its count.
std::string make_host_file(const std::vector<Host>& hosts, const char* separator) {
  const int file = checked(::memfd_create("hosts", 0), "cannot make a host file");
  for (const Host& host : hosts) {
    checked(::dprintf(file, "%s%s%d\n", host.name.c_str(), separator, host.slots),
            "cannot write a host file");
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

int cores_of_a_pe(const Options& options) {
  return options.bind_to == BindTo::kCore ? threads_of_a_pe() : 1;
}

/// No engine takes a fraction.
template <class Unit>
std::string rounded_up(Seconds time) {
  return std::to_string(std::chrono::ceil<Unit>(time).count());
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

Words options_for_srun(const Engine& engine, const std::vector<Host>& hosts,
                       const Options& options) {
  Words words{"--mpi=" + slurm_protocol(engine.path), "--export=ALL", "--input=0",
              "--kill-on-bad-exit=1"};
  if (!hosts.empty()) {
    append(words, {"--distribution=arbitrary", "--nodelist=" + make_host_file(hosts, "*")});
  }
  std::string binding = names_of(options.bind_to).for_srun;
  if (options.report_bindings) binding.insert(0, binding.empty() ? "verbose" : "verbose,");
  if (!binding.empty()) words.push_back("--cpu-bind=" + binding);
  if (const int cores = cores_of_a_pe(options); cores > 1) {
    words.push_back(format("--cpus-per-task=%d", cores));
  }
  if (options.tag_output) words.emplace_back("--label");
  if (options.timeout)
    words.push_back("--time=" + rounded_up<std::chrono::minutes>(*options.timeout));
  return words;
}

/// prterun grew out of Open MPI's mpirun, and has renamed a few options.
Words options_for_open_mpi(const Engine& engine, const std::vector<Host>& hosts,
                           const Options& options) {
  const bool is_prterun = engine.launcher == Launcher::kPrterun;
  const UnitNames& unit = names_of(options.bind_to);
  std::string binding = is_prterun ? unit.for_prterun : unit.for_others;
  if (binding != "none") binding += ":overload-allowed";
  const int cores = cores_of_a_pe(options);
  Words words{"--bind-to", binding, "--map-by",
              cores > 1 ? format("slot:OVERSUBSCRIBE:PE=%d", cores) : "slot:OVERSUBSCRIBE"};
  if (!hosts.empty()) append(words, {"--hostfile", make_host_file(hosts, " slots=")});
  if (options.report_bindings) {
    append(words, is_prterun ? Words{"--display", "bind"} : Words{"--report-bindings"});
  }
  if (options.tag_output) {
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

Words options_for_hydra(const std::vector<Host>& hosts, const Options& options) {
  std::string binding = names_of(options.bind_to).for_others;
  if (const int cores = cores_of_a_pe(options); cores > 1) binding += format(":%d", cores);
  Words words{"-genvall", "-bind-to", binding};
  if (!hosts.empty()) append(words, {"-f", make_host_file(hosts, ":")});
  if (options.report_bindings) ::setenv("HYDRA_TOPO_DEBUG", "1", 1);
  if (options.tag_output) words.emplace_back("-prepend-rank");
  if (options.timeout) {
    ::setenv("MPIEXEC_TIMEOUT", rounded_up<std::chrono::seconds>(*options.timeout).c_str(), 1);
  }
  return words;
}

Words options_for(const Engine& engine, const std::vector<Host>& hosts, const Options& options) {
  switch (engine.launcher) {
    case Launcher::kSrun: return options_for_srun(engine, hosts, options);
    case Launcher::kHydra: return options_for_hydra(hosts, options);
    default: return options_for_open_mpi(engine, hosts, options);
  }
}

}  // namespace

void hand_over(const Engine& engine, const std::vector<Host>& hosts, const Options& options) {
  Words command{engine.path};
  append(command, options_for(engine, hosts, options));
  if (options.pes) append(command, {"-n", std::to_string(*options.pes)});
  append(command, {std::filesystem::read_symlink("/proc/self/exe"), std::string(kAsPeOption)});
  for (const std::string& word : options.command) command.push_back(kDisguise + word);
  throw refusal_to_execute(engine.path, execute(command));
}

int hand_over_and_wait(const Engine& engine, const std::vector<Host>& hosts,
                       const Options& options) {
  std::signal(SIGCHLD, SIG_DFL);
  const sigset_t signals = handled_signals();
  sigset_t before;
  ::sigprocmask(SIG_BLOCK, &signals, &before);
  const pid_t child = checked(::fork(), "cannot start a process");
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    ::sigprocmask(SIG_SETMASK, &before, nullptr);
    hand_over(engine, hosts, options);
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

void become_pe(const Words& disguised_command) {
  Words command;
  for (const std::string& word : disguised_command) {
    if (word.starts_with(kDisguise)) command.push_back(word.substr(1));
  }
  if (command.empty() || command.size() != disguised_command.size()) {
    refuse(std::string(kAsPeOption) + " is for oshrun's own use", "See oshrun --help");
  }
  preload_profiler();
  throw refusal_to_execute(command.front(), execute(command));
}

}  // namespace farside::oshrun
