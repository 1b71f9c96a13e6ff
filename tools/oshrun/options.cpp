#include "tools/oshrun/options.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>
#include <cstdio>
#include <cstdlib>

#include "base/misspelt_settings.hpp"
#include "base/settings.hpp"
#include "base/spelling.hpp"
#include "base/text.hpp"
#include "tools/oshrun/open_mpi_options.hpp"

namespace farside::oshrun {
namespace {

/// Cuts the program and its arguments off `words`, so that CLI11 never sees them. Long options
/// with one dash, such as -np, get their second one, which CLI11 insists on.
Words take_command(const CLI::App& app, Words& words) {
  std::size_t next = 0;
  while (next < words.size() && words[next].starts_with('-') && words[next] != "--") {
    std::string& word = words[next++];
    const std::size_t equals = word.find('=');
    if (app.get_option_no_throw('-' + word.substr(0, equals))) word.insert(0, "-");
    const bool is_long = word.starts_with("--");
    const std::string name = word.substr(0, is_long ? word.find('=') : 2);
    const CLI::Option* option = app.get_option_no_throw(name);
    if (!option) refuse("there is no option " + word, "See oshrun --help");
    const int attached = word.size() > name.size() ? 1 : 0;
    next += static_cast<std::size_t>(std::max(option->get_items_expected_min() - attached, 0));
  }
  if (next >= words.size()) return {};
  const auto start = words.begin() + static_cast<std::ptrdiff_t>(next);
  Words command(*start == "--" ? start + 1 : start, words.end());
  words.erase(start, words.end());
  return command;
}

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

/// With Open MPI, "ppr" can stand in for -n. To ignore it then would start another job.
void check_mapping(const Options& options, const std::string& text) {
  if (!options.pes && lower_case(text).starts_with("ppr:")) {
    refuse("--map-by " + text + " does not set the number of PEs here", "Give it with -n");
  }
}

BindTo read_binding(const std::string& text) {
  // Open MPI's qualifiers, such as overload-allowed, permit what is always done here.
  const std::string word = lower_case(text.substr(0, text.find(':')));
  if (word == "core") return BindTo::kCore;
  if (word == "hwthread") return BindTo::kHardwareThread;
  if (word == "numa") return BindTo::kNuma;
  if (word == "package" || word == "socket") return BindTo::kPackage;
  if (word == "none") return BindTo::kNone;
  refuse("cannot bind to '" + text + "'", "Use core, hwthread, numa, package or none");
}

void add_variable(Options& options, const std::string& text) {
  const std::size_t equals = text.find('=');
  if (text.empty() || equals == 0) {
    refuse("-x '" + text + "' names no variable", "Use -x NAME or -x NAME=VALUE");
  }
  if (equals != std::string::npos) {
    options.variables.emplace_back(text.substr(0, equals), text.substr(equals + 1));
  } else if (const char* value = std::getenv(text.c_str())) {
    options.variables.emplace_back(text, value);
  } else {
    std::fprintf(stderr, "oshrun: warning: -x %s: that variable is not set.\n", text.c_str());
  }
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

class Help : public CLI::Formatter {
  std::string make_usage(const CLI::App*, std::string) const override {
    return "Usage: oshrun [OPTIONS] [--] PROGRAM [ARGUMENTS...]\n";
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    return ' ' + option->get_type_name();
  }
};

}  // namespace

void refuse_pe_count(const std::string& text) {
  refuse("cannot start '" + text + "' PEs",
         format("Give -n a number from 1 to %d, or more only with several hosts", kMaxPes));
}

std::optional<Options> parse_options(Words words) {
  Options options;
  CLI::App app("Starts the PEs of an OpenSHMEM job.", "oshrun");
  app.formatter(std::make_shared<Help>());
  // Values stay the text that was typed, in the order it was typed.
  const auto with_value = [&](const char* names, const char* value, const std::string& help) {
    return app.add_option(names)->description(help)->type_name(value)->take_all();
  };
  const auto* pes = with_value(
      "-n,-c,--np", "N", "Start N PEs; also -np (default: one for each slot, or each usable core)");
  const auto* hosts = with_value("-H,--host,--hosts", "HOST[:SLOTS],...", "Run on these hosts");
  const auto* host_files =
      with_value("-f,--hostfile,--machinefile", "FILE", "Run on the hosts that FILE lists");
  const auto* launchers =
      with_value("--launcher", "NAME",
                 "srun, prterun, openmpi, hydra or local (default: the best that is installed)");
  const auto* variables =
      with_value("-x", "NAME[=VALUE]", "Put a variable in every PE's environment");
  const auto* settings =
      with_value("--mca", "NAME VALUE", "Change a setting, as FARSIDE_<NAME> does")->type_size(2);
  const auto* transports = with_value("--transport", "NAME", "Short for --mca transport NAME");
  const auto* bindings = with_value("--bind-to", "UNIT",
                                    "core, hwthread, numa, package or none (default: an equal "
                                    "share of the free cores)");
  const auto* timeouts =
      with_value("--timeout", "SECONDS", "After that time, say where each PE is and end the job");
  const auto* checks = app.add_flag("--check")->disable_flag_override()->description(
      "Look for more mistakes; short for --mca check full");
  const auto* profiles =
      app.add_flag("--profile")
          ->disable_flag_override()
          ->description(
              "Print each routine's calls, bytes and time, and write PROGRAM-profile.html");
  const auto* pages = with_value("--profile-page", "FILE", "As --profile, with the page in FILE");
  // An empty group keeps an option out of the help.
  const auto* mappings = with_value("--map-by", "", "")->group("");
  for (const auto& [names, values] : kIgnoredOptions) {
    (values == 0 ? app.add_flag(names) : with_value(names, "", "")->type_size(values))->group("");
  }
  app.add_flag("--report-bindings", options.report_bindings, "Print where each PE is bound");
  app.add_flag("--tag-output", options.tag_output, "Start each line with its PE's number");
  app.set_version_flag("-V,--version", "oshrun (Farside) " FARSIDE_VERSION,
                       "Print the version and exit");

  options.command = take_command(app, words);
  try {
    app.parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    refuse(error.what(), "See oshrun --help");
  }

  for (const std::string& text : pes->results()) options.pes = read_pe_count(text);
  for (const std::string& text : hosts->results()) options.hosts.add(text, "--host");
  for (const std::string& path : host_files->results()) options.hosts.add_file(path);
  if (!options.pes && !options.hosts.empty()) options.pes = options.hosts.slots();
  for (const std::string& text : launchers->results()) options.launcher = launcher_named(text);
  for (const std::string& text : bindings->results()) options.bind_to = read_binding(text);
  for (const std::string& text : mappings->results()) check_mapping(options, text);
  for (const std::string& text : timeouts->results()) options.timeout = read_timeout(text);
  for (const std::string& text : variables->results()) add_variable(options, text);
  const Words& pairs = settings->results();
  for (std::size_t i = 0; i + 1 < pairs.size(); i += 2)
    add_setting(options, pairs[i], pairs[i + 1]);
  for (const std::string& text : transports->results()) add_setting(options, "transport", text);
  if (checks->count() > 0) add_setting(options, "check", "full");
  if (profiles->count() > 0) options.profile_page = "";
  for (const std::string& path : pages->results()) options.profile_page = path;
  if (options.command.empty()) {
    refuse("no program was given", "Name one after the options, as in: oshrun -n 4 ./program");
  }
  return options;
}

}  // namespace farside::oshrun
