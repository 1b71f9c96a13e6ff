#include "tools/oshrun/command_line.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "tools/oshrun/program.hpp"

namespace farside::oshrun {
namespace {

using Rest = std::span<const std::string>;

bool starts_with_option(Rest rest) {
  return !rest.empty() && rest.front().starts_with('-') && rest.front() != "--";
}

/// Takes nothing if there is no such option, and too few values if the words run out. A long
/// option may have one dash, as -np has.
std::optional<Option> take_option(Rest& rest, const Arity& arity) {
  std::string word = rest.front();
  if (word == "--n") word = "-n";
  if (arity('-' + word.substr(0, word.find('=')))) word = '-' + word;
  const bool is_long = word.starts_with("--");
  Option option{word.substr(0, is_long ? word.find('=') : 2), {}};
  const std::optional<int> wanted = arity(option.name);
  if (!wanted) return std::nullopt;
  if (word != option.name)
    option.values.push_back(word.substr(option.name.size() + (is_long ? 1 : 0)));
  // Short flags may share a dash, as in -qv. Of those, only the first may have an effect.
  if (wanted == 0 && !is_long && word.find_first_not_of("qv", 2) != std::string::npos)
    return std::nullopt;
  rest = rest.subspan(1);
  // Hydra takes NAME VALUE, and NAME=VALUE too.
  if (is_among(option.name, "--env,--genv") && option.values.empty() && !rest.empty()) {
    if (const std::size_t equals = rest.front().find('='); equals != std::string::npos) {
      option.values = {rest.front().substr(0, equals), rest.front().substr(equals + 1)};
      rest = rest.subspan(1);
    }
  }
  for (; std::ssize(option.values) < *wanted && !rest.empty(); rest = rest.subspan(1)) {
    option.values.push_back(rest.front());
  }
  return option;
}

/// For what follows a colon, which may also be an argument, as in `cut -d : -c 3 file`.
bool starts_a_part(Rest rest, const Arity& arity) {
  bool has_option = false;
  bool may_be_for_a_part = false;
  while (starts_with_option(rest)) {
    const std::optional<Option> option = take_option(rest, arity);
    if (!option) return false;
    const bool has_count = !option->values.empty() && parse_integer(option->values.front());
    if ((has_count && is_among(option->name, "-n,--np")) ||
        is_among(option->name,
                 "--host,--hosts,--hostfile,--machinefile,--wdir,--wd,--soft,--arch,--env,"
                 "--envlist,--envall,--envnone,--ppn,--npernode,--map-by")) {
      return true;
    }
    has_option = true;
    may_be_for_a_part |= is_among(option->name, "-n,--np,-c,-N,-H,-x,--path,--file,--mca");
  }
  if (has_option && !may_be_for_a_part) return false;
  if (has_option && !rest.empty() && rest.front() == "--") rest = rest.subspan(1);
  return !rest.empty() && is_program(rest.front());
}

/// The words of each line that has any. Quotes keep blanks, # starts a comment, and a backslash
/// joins the next line.
std::vector<Words> read_lines(const std::string& option, const std::string& path) {
  constexpr std::size_t kMaxBytes = 16 << 20;
  std::optional<std::string> text = read_file(path, kMaxBytes);
  if (!text) {
    refuse(format("cannot read %s '%s': %s", option.c_str(), path.c_str(), std::strerror(errno)),
           "Name a text file of at most " + describe_size(kMaxBytes));
  }
  std::erase(*text, '\r');
  if (text->starts_with("\xef\xbb\xbf")) text->erase(0, 3);
  *text += "\n\n";
  std::vector<Words> lines(1);
  std::optional<std::string> word;
  for (std::size_t at = 0; at < text->size(); ++at) {
    const char c = (*text)[at];
    const bool joins = text->compare(at, 2, "\\\n") == 0;
    if (c == '\'' || c == '"') {
      const std::size_t end = text->find(c, at + 1);
      if (end == std::string::npos) {
        refuse(format("%s '%s' has a quote with no end", option.c_str(), path.c_str()),
               "Close it, or put it within quotes of the other kind");
      }
      word = word.value_or("") + text->substr(at + 1, end - at - 1);
      at = end;
    } else if (c == '#' && !word) {
      at = text->find('\n', at) - 1;
    } else if (joins || std::isspace(static_cast<unsigned char>(c))) {
      if (word) lines.back().push_back(*std::exchange(word, std::nullopt));
      if (c == '\n') lines.emplace_back();
      if (joins) ++at;
    } else {
      (word ? *word : word.emplace()) += c;
    }
  }
  std::erase(lines, Words());
  return lines;
}

class Cutter {
 public:
  explicit Cutter(const Arity& arity) : arity_(arity) {}

  std::vector<Clause> cut(Rest rest, bool is_in_file) {
    std::vector<Clause> clauses;
    do {
      Clause clause;
      const std::optional<Option> listing = take_options(rest, clause.options, is_in_file);
      take_command(rest, clause.command);
      if (listing) {
        add_listed(*listing, clause, clauses);
      } else {
        clauses.push_back(std::move(clause));
      }
    } while (!rest.empty());
    return clauses;
  }

 private:
  /// Gives the option that names a file of parts, if there is one.
  std::optional<Option> take_options(Rest& rest, std::vector<Option>& options, bool is_in_file) {
    std::optional<Option> listing;
    while (starts_with_option(rest)) {
      const std::optional<Option> option = take_option(rest, arity_);
      if (!option) refuse("there is no option " + rest.front(), "See oshrun --help");
      if (std::ssize(option->values) < arity_(option->name)) {
        refuse(option->name + " lacks a value", "See oshrun --help");
      }
      options.push_back(*option);
      if (!is_among(option->name, "--configfile,--app,--file")) continue;
      if (is_in_file) {
        refuse(option->name + " is itself in a file", "Give it on the command line");
      } else if (option->name == "--file") {
        add_options_in(option->values.front(), options);
      } else {
        listing = option;
      }
    }
    return listing;
  }

  void add_options_in(const std::string& path, std::vector<Option>& options) {
    for (const Words& line : read_lines("--file", path)) {
      Rest rest = line;
      take_options(rest, options, true);
      if (!rest.empty()) {
        refuse("--file '" + path + "' has '" + rest.front() + "', which is no option",
               "Use -configfile for a file of programs, and -hostfile for one of hosts");
      }
    }
  }

  /// Also takes the colon that ends it.
  void take_command(Rest& rest, Words& command) {
    bool is_literal = !rest.empty() && rest.front() == "--";
    if (is_literal) rest = rest.subspan(1);
    while (!rest.empty()) {
      const std::string& word = rest.front();
      rest = rest.subspan(1);
      if (word == ":" && !is_literal && starts_a_part(rest, arity_)) return;
      is_literal |= word == "--";
      command.push_back(word);
    }
  }

  /// The options beside the file's name come before those of each of its parts.
  void add_listed(const Option& listing, const Clause& shared, std::vector<Clause>& clauses) {
    const std::string file = listing.name + " '" + listing.values.front() + "'";
    if (!shared.command.empty()) {
      refuse(file + " names the programs, and so does '" + shared.command.front() + "'",
             "Give it a line in that file");
    }
    const std::vector<Words> lines = read_lines(listing.name, listing.values.front());
    if (lines.empty()) refuse(file + " names no program", "Write a line such as: -n 4 ./program");
    std::vector<Option> waiting;  // Hydra's files may give the job's options a line of their own.
    for (Words line : lines) {
      if (line.back() == ":") line.pop_back();
      for (Clause& clause : cut(line, true)) {
        waiting.insert(waiting.end(), clause.options.begin(), clause.options.end());
        if (clause.command.empty()) continue;
        waiting.insert(waiting.begin(), shared.options.begin(), shared.options.end());
        clauses.push_back({std::exchange(waiting, {}), std::move(clause.command)});
      }
    }
    if (!waiting.empty() || clauses.empty()) clauses.push_back({waiting, {}});
  }

  const Arity& arity_;
};

}  // namespace

bool is_among(std::string_view name, std::string_view names) {
  const auto list = split(names, ',');
  return std::find(list.begin(), list.end(), name) != list.end();
}

std::vector<Clause> cut_into_clauses(const Words& words, const Arity& arity) {
  return Cutter(arity).cut(words, false);
}

}  // namespace farside::oshrun
