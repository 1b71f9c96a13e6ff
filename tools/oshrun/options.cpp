#include "tools/oshrun/options.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <utility>

#include "base/application.hpp"
#include "base/misspelt_settings.hpp"
#include "base/pinned.hpp"
#include "base/settings.hpp"
#include "base/spelling.hpp"
#include "base/text.hpp"
#include "tools/oshrun/command_line.hpp"
#include "tools/oshrun/foreign_options.hpp"

namespace farside::oshrun {
namespace {

int read_pe_count(const std::string& text) {
  const auto count = parse_integer(text);
  if (!count || *count < 1 || *count > kMaxClusterPes) refuse_pe_count(text);
  return static_cast<int>(*count);
}

Seconds read_timeout(const std::string& text) {
  constexpr double kMostSeconds = 1e9;
  const char* const end = text.data() + text.size();
  double seconds = 0;
  if (std::from_chars(text.data(), end, seconds).ptr != end || !(seconds > 0) ||
      seconds > kMostSeconds) {
    refuse("--timeout '" + text + "' is no time limit",
           "Give a number of seconds above 0 and up to 1000000000, such as 30 or 0.5");
  }
  return Seconds(seconds);
}

std::uint32_t read_seed(const std::string& text) {
  const std::int64_t seed = parse_integer(text).value_or(-1);
  if (seed < 0 || seed > UINT32_MAX) {
    refuse("--shuffle has the malformed seed '" + text + "'",
           "Give a whole number from 0 to 4294967295, or no = for a random one");
  }
  return static_cast<std::uint32_t>(seed);
}

void add_variable(Variables& variables, const std::string& option, const std::string& text) {
  const std::size_t equals = text.find('=');
  if (text.empty() || equals == 0) {
    refuse(option + " '" + text + "' names no variable", "Use -x NAME or -x NAME=VALUE");
  }
  if (equals != std::string::npos) {
    variables.emplace_back(text.substr(0, equals), text.substr(equals + 1));
  } else if (const char* value = std::getenv(text.c_str())) {
    variables.emplace_back(text, value);
  } else {
    std::fprintf(stderr, "oshrun: warning: %s %s: that variable is not set.\n", option.c_str(),
                 text.c_str());
  }
}

std::optional<int> read_reader(const std::string& text) {
  if (lower_case(text) == "none") return std::nullopt;
  const std::int64_t pe = parse_integer(text).value_or(-1);
  if (pe < 0 || pe >= kMaxClusterPes) {
    refuse("--stdin '" + text + "' names no PE", "Give one PE's number, or none");
  }
  return static_cast<int>(pe);
}

std::string read_error_handler(const std::string& text) {
  const std::string name = lower_case(trim(text));
  for (const char* known : {"mpi_errors_are_fatal", "mpi_errors_abort", "mpi_errors_return"}) {
    if (name == known || std::string_view(known).ends_with('_' + name)) return known;
  }
  refuse("there is no initial error handler '" + text + "'",
         "Use mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return");
}

void check_architecture(const std::string& text) {
  utsname system{};
  ::uname(&system);
  if (lower_case(trim(text)) != system.machine) {
    refuse("-arch '" + text + "' is not this machine's, " + system.machine,
           "All hosts of a job are of one kind; choose among them with -host");
  }
}

/// In the folders that Open MPI 4 makes.
void send_output_to(Redirection& redirection, const std::string& text) {
  std::string folder;
  for (const char c : text.substr(0, lower_case(text).rfind(":nocopy"))) {
    folder.append(c == '%' ? 2 : 1, c);
  }
  if (folder.empty()) refuse("--output-filename names no folder", "Name one");
  redirection.out_pattern = folder + "/1/rank.%R/stdout";
  redirection.err_pattern = folder + "/1/rank.%R/stderr";
}

void add_setting(Options& options, const std::string& name, const std::string& value) {
  const Setting* setting = find_setting(lower_case(name));
  if (!setting) {
    const Setting& nearest = nearest_setting(name);
    // Some settings begin as Open MPI's do, and a slip in one of those must not pass in silence.
    const bool is_slip = edit_distance(name, nearest.name) <= 2 && nearest.accepts(value);
    if (is_open_mpi_parameter(name) && !is_slip) return;
    refuse("there is no setting '" + name + "'",
           "The nearest is " + std::string(nearest.name) + "; oshinfo --all lists them");
  }
  if (!setting->accepts(value)) {
    refuse("the setting " + name + " has the malformed value '" + value + "'", setting->cure);
  }
  options.variables.emplace_back(setting->variable(), value);
}

constexpr const char* kCount = "-n,-c,--np";
constexpr const char* kHelp = "-h,--help";
constexpr const char* kVersion = "-V,--version";

/// Declares each option with what it does, and reads one part after another.
class Parser : Pinned {
 public:
  Parser() {
    declare_parts();
    declare_variables();
    declare_mapping();
    declare_streams();
    declare_job();
    declare_foreign();
  }

  std::optional<Options> parse(const Words& words) {
    const std::vector<Clause> clauses = cut_into_clauses(words, [this](Text name) {
      const auto found = index_of_name_.find(name);
      if (found == index_of_name_.end()) return std::optional<int>();
      return std::optional(declarations_[found->second].values);
    });
    has_several_parts_ = clauses.size() > 1;
    for (const Clause& clause : clauses) {
      if (answer_question(clause)) return std::nullopt;
      add_part(clause);
    }
    count_pes();
    return options_;
  }

 private:
  using Text = const std::string&;
  using Action = std::function<void(const Words& values)>;
  using Excess = Mapping::Excess;

  struct Declaration {
    const char* names;
    int values;
    const char* kind;  ///< Of the values, for the help.
    const char* help;  ///< Empty to leave the option out of it.
    Action action;
  };

  /// Actions run in the order of their declarations.
  void declare(Declaration declaration) {
    for (const auto name : split(declaration.names, ','))
      index_of_name_[name] = declarations_.size();
    declarations_.push_back(std::move(declaration));
  }

  void flag(const char* names, const char* help, const std::function<void()>& action) {
    declare({names, 0, "", help, [=](const Words& values) {
               // As in --tag-output=false.
               if (values.empty() || !is_among(lower_case(values[0]), "0,false,no,off")) action();
             }});
  }

  void value(const char* names, const char* kind, const char* help,
             const std::function<void(Text)>& action) {
    declare({names, 1, kind, help, [=](const Words& values) { action(values[0]); }});
  }

  void pair(const char* names, const char* help, const std::function<void(Text, Text)>& action) {
    declare(
        {names, 2, "NAME VALUE", help, [=](const Words& values) { action(values[0], values[1]); }});
  }

  bool answer_question(const Clause& clause) const {
    for (const Option& option : clause.options) {
      if (is_among(option.name, kVersion))
        std::puts("oshrun (Farside) " FARSIDE_VERSION);
      else if (is_among(option.name, kHelp))
        print_help();
      else
        continue;
      return true;
    }
    return false;
  }

  void print_help() const {
    std::puts(
        "Starts the PEs of an OpenSHMEM or MPI job.\n"
        "Usage: oshrun [OPTIONS] [--] PROGRAM [ARGUMENTS...] [: [OPTIONS] PROGRAM "
        "...]...\n\nOptions:");
    for (const Declaration& option : declarations_) {
      if (*option.help == '\0') continue;
      const std::string form =
          format("%s%s%s", option.names, option.values > 0 ? " " : "", option.kind);
      std::printf("  %-34s %s\n", form.c_str(), option.help);
    }
  }

  Part& part() { return options_.parts.back(); }
  Demand& demand() { return demands_.back(); }
  void tell(const char* key, Text text) {
    part().variables.emplace_back(variable_for_key(key), text);
  }

  void declare_parts() {
    value(kCount, "N", "Start N PEs; also -np (default: one for each slot, or each usable core)",
          [this](Text text) { demand().pes = read_pe_count(text); });
    value("--soft", "LIST", "Start the most PEs, up to N, that a list such as 2:10:2,7 allows",
          [this](Text text) { tell("soft", demand().soft = text); });
    value("-H,--host,--hosts", "HOST[:SLOTS],...", "Run on these hosts",
          [this](Text text) { demand().hosts.add(text, "--host"); });
    value("-f,--hostfile,--machinefile", "FILE", "Run on the hosts that FILE lists",
          [this](Text path) { demand().hosts.add_file(path); });
    value("--wdir,--wd", "FOLDER", "Run in that folder",
          [this](Text text) { part().folder = text; });
    value("--path", "FOLDER:...", "Look for the program there, before PATH",
          [this](Text text) { part().search_path = text; });
    value("--arch", "", "", [this](Text text) {
      check_architecture(text);
      tell("arch", text);
    });
    // The words of these files are among the options by now.
    value("--configfile,--app", "FILE", "Take the job's parts from FILE, one on each line",
          [](Text) {});
    value("--file", "", "", [this](Text path) { tell("file", path); });
  }

  void declare_variables() {
    const auto add_listed = [](Variables& variables, Text option, Text names) {
      for (const auto name : split(names, ',')) add_variable(variables, option, std::string(name));
    };

    value("-x", "NAME[=VALUE]", "Put a variable in every PE's environment", [this](Text text) {
      const bool is_for_job = !has_several_parts_ || exports_for_job_-- > 0;
      add_variable(is_for_job ? options_.variables : part().variables, "-x", text);
    });
    pair("--genv", "The same", [this](Text name, Text text) {
      add_variable(options_.variables, "-genv", name + '=' + text);
    });
    pair("--env", "The same, for the PEs of one part", [this](Text name, Text text) {
      add_variable(part().variables, "-env", name + '=' + text);
    });
    value("--genvlist", "", "",
          [=, this](Text names) { add_listed(options_.variables, "-genvlist", names); });
    value("--envlist", "", "",
          [=, this](Text names) { add_listed(part().variables, "-envlist", names); });
    pair("--mca", "Change a setting, as FARSIDE_<NAME> does", [this](Text name, Text text) {
      if (!read_mapping_parameter(name, text)) add_setting(options_, name, text);
    });
    pair("--gmca,--omca,--pmixmca,--prtemca", "",
         [this](Text name, Text text) { read_mapping_parameter(name, text); });
    value("--transport", "NAME", "Short for --mca transport NAME",
          [this](Text text) { add_setting(options_, "transport", text); });
    flag("--check", "Look for more mistakes; short for --mca check full",
         [this] { add_setting(options_, "check", "full"); });
    declare({"--shuffle", 0, "[=SEED]", "Put a network that delays and reorders between all PEs",
             [this](const Words& values) {
               options_.shuffles = true;
               if (!values.empty()) options_.shuffle_seed = read_seed(values[0]);
             }});
  }

  /// Open MPI's other way to say what its options for placement do.
  bool read_mapping_parameter(Text name, Text text) {
    if (!name.starts_with("rmaps") && !name.starts_with("hwloc_")) return false;
    if (name.ends_with("_mapping_policy")) {
      mapping_.read_map_by(text);
    } else if (name.ends_with("_ranking_policy")) {
      mapping_.read_rank_by(text);
    } else if (name.ends_with("_binding_policy") && Mapping::is_binding(text)) {
      mapping_.read_bind_to(text);
    } else if (name != "rmaps_base_oversubscribe") {
      warn_of_no_effect("--mca " + name + ' ' + text, "Use --map-by, --rank-by and --bind-to");
    }
    return true;
  }

  void declare_mapping() {
    flag("--bynode", "", [this] { mapping_.read_map_by("node"); });
    flag("--byslot,--bycore", "", [this] { mapping_.read_map_by("slot"); });
    flag("--bysocket", "", [this] { mapping_.read_map_by("package"); });
    value("--map-by", "UNIT", "slot, node, package, numa, core, hwthread or ppr:N:UNIT, and :PE=N",
          [this](Text text) { mapping_.read_map_by(text); });
    value("--ppn,--perhost", "N", "Give each host N slots", [this](Text text) {
      mapping_.read_count("-ppn", text, Unit::kHost, Excess::kGoesRound);
    });
    value("-N,--npernode", "N", "Start N PEs on each host, and no more",
          [this](Text text) { mapping_.read_count("-N", text, Unit::kHost, Excess::kIsRefused); });
    flag("--pernode", "",
         [this] { mapping_.read_count("--pernode", "1", Unit::kHost, Excess::kIsRefused); });
    value("--npersocket", "", "", [this](Text text) {
      mapping_.read_count("--npersocket", text, Unit::kPackage, Excess::kIsRefused);
      mapping_.bind_to = BindTo::kPackage;
    });
    value("--rank-by", "UNIT", "Number the PEs by slot, or by node, package or numa in turn",
          [this](Text text) { mapping_.read_rank_by(text); });
    value("--bind-to", "UNIT",
          "core, hwthread, numa, package or none (default: an equal share of the free cores)",
          [this](Text text) { mapping_.read_bind_to(text); });
    flag("--bind-to-core", "", [this] { mapping_.bind_to = BindTo::kCore; });
    flag("--bind-to-socket", "", [this] { mapping_.bind_to = BindTo::kPackage; });
    flag("--bind-to-none", "", [this] { mapping_.bind_to = BindTo::kNone; });
    value("--cpus-per-proc,--cpus-per-rank", "", "",
          [this](Text text) { mapping_.read_cpus_per_pe("--cpus-per-proc", text); });
    flag("--use-hwthread-cpus", "", [this] { mapping_.counts_hardware_threads = true; });
    flag("--nooversubscribe", "", [this] { mapping_.may_oversubscribe = false; });
    flag("--oversubscribe", "", [this] { mapping_.may_oversubscribe = true; });
    flag("--report-bindings", "Print where each PE is bound",
         [this] { options_.report_bindings = true; });
  }

  void declare_streams() {
    Redirection& streams = options_.redirection;
    flag("-l,--tag-output,--prepend-rank", "Start each line with its PE's number",
         [this] { options_.tag = kUsualTag; });
    value("--prepend-pattern", "", "",
          [this](Text text) { options_.tag = read_pattern("-prepend-pattern", text); });
    value("--stdin", "PE", "Give the standard input to that PE, or to none (default: 0)",
          [&streams](Text text) { streams.reader = read_reader(text); });
    value("--output-filename", "FOLDER", "Write output to FOLDER/1/rank.PE/stdout and stderr",
          [&streams](Text text) { send_output_to(streams, text); });
    value("--outfile-pattern", "FILE", "Write standard output to FILE, in which %r is the PE",
          [&streams](Text text) { streams.out_pattern = read_pattern("-outfile-pattern", text); });
    value("--errfile-pattern", "FILE", "The same for standard error",
          [&streams](Text text) { streams.err_pattern = read_pattern("-errfile-pattern", text); });
    flag("--merge-stderr-to-stdout", "", [&streams] { streams.merges_err = true; });
  }

  void declare_job() {
    const auto choose_launcher = [this](Text text) { options_.launcher = launcher_named(text); };
    value("--launcher", "NAME",
          "srun, prterun, openmpi, hydra or local (default: the best that is installed)",
          choose_launcher);
    value("--bootstrap", "", "", choose_launcher);
    value("--timeout", "SECONDS", "After that time, say where each PE is and end the job",
          [this](Text text) { options_.timeout = read_timeout(text); });
    flag("--profile", "Print each routine's calls, bytes and time, and write PROGRAM-profile.html",
         [this] { options_.profile_page = ""; });
    value("--profile-page", "FILE", "As --profile, with the page in FILE",
          [this](Text path) { options_.profile_page = path; });
    value("--mpi-initial-errhandler,--initial-errhandler", "", "", [this](Text text) {
      options_.variables.emplace_back(variable_for_key("mpi_initial_errhandler"),
                                      read_error_handler(text));
    });
    flag(kHelp, "Print this help and exit", [] {});
    flag(kVersion, "Print the version and exit", [] {});
  }

  void declare_foreign() {
    for (const auto& [names, values] : kIgnoredOptions) {
      declare({names, values, "", "", [](const Words&) {}});
    }
    for (const RefusedOption& option : kRefusedOptions) {
      declare({option.names, option.values, "", "", [&option](const Words&) {
                 std::string names = option.names;
                 if (const std::size_t comma = names.find(','); comma != std::string::npos) {
                   names.replace(comma, 1, " or ");
                 }
                 refuse("cannot honour " + names, option.cure);
               }});
    }
  }

  void add_part(const Clause& clause) {
    const bool is_first = options_.parts.empty();
    options_.parts.emplace_back().command = clause.command;
    demands_.emplace_back();
    mapping_ = options_.mapping;
    exports_for_job_ = 0;
    for (const Option& option : clause.options) {
      if (!is_first || is_among(option.name, kCount)) break;
      if (option.name == "-x") ++exports_for_job_;
    }

    std::multimap<std::size_t, const Words*> given;
    for (const Option& option : clause.options)
      given.emplace(index_of_name_.at(option.name), &option.values);
    for (const auto& [index, values] : given) declarations_[index].action(*values);
    if (!is_first && mapping_ != options_.mapping) {
      refuse("the job's parts ask for different mappings or bindings",
             "Give one, in the first part. To place a part, give it -host with slots");
    }
    options_.mapping = mapping_;
    if (clause.command.empty()) {
      refuse("no program was given", "Name one after the options, as in: oshrun -n 4 ./program");
    }
  }

  void count_pes() {
    const std::vector<Demand> asked = demands_;
    options_.layout = lay_out(demands_, options_.mapping);
    for (std::size_t index = 0; index < demands_.size() && demands_[index].pes; ++index) {
      Part& part = options_.parts[index];
      part.pes = *demands_[index].pes;
      options_.pes = options_.pes.value_or(0) + part.pes;
      const int most = asked[index].pes.value_or(part.pes);
      if (has_several_parts_ || most != part.pes) {
        part.variables.emplace_back(variable_for_key("maxprocs"), std::to_string(most));
      }
      if (has_several_parts_)
        part.variables.emplace_back(variable_for_key("appnum"), std::to_string(index));
    }
    if (has_several_parts_) return;
    // These then reach another launcher by name, since any user can read a command line.
    for (auto& variable : std::exchange(part().variables, {})) {
      options_.variables.push_back(std::move(variable));
    }
  }

  std::vector<Declaration> declarations_;
  std::map<std::string_view, std::size_t> index_of_name_;

  Options options_;
  std::vector<Demand> demands_;
  Mapping mapping_;  ///< With the present part's options.
  bool has_several_parts_ = false;
  int exports_for_job_ = 0;  ///< Each -x before the first part's -n is for all parts.
};

}  // namespace

void refuse_pe_count(const std::string& text) {
  refuse("cannot start '" + text + "' PEs",
         format("Give -n a number from 1 to %d, or more only with several hosts", kMaxPes));
}

std::optional<Options> parse_options(const Words& words) { return Parser().parse(words); }

}  // namespace farside::oshrun
