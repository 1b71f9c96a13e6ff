#include "tools/oshrun/as_pe.hpp"

#include <cstdlib>

#include "base/text.hpp"

namespace farside::oshrun {
namespace {

/// Starts each word of a command. Any other word is KEY=VALUE, and comes before its part's command.
constexpr char kDisguise = '+';

int number_in(std::string_view text) { return static_cast<int>(parse_integer(text).value_or(0)); }

std::string_view value_of(const char* variable) {
  const char* text = std::getenv(variable);
  return text ? text : "";
}

Rank rank_in(const char* pe, const char* job_size, const char* local_pe, const char* local_size) {
  return {number_in(value_of(pe)), number_in(value_of(job_size)), number_in(value_of(local_pe)),
          number_in(value_of(local_size))};
}

/// oshrun has removed an outer launcher's variables, but for Slurm's.
Rank rank_from_launcher() {
  if (std::getenv("OMPI_COMM_WORLD_RANK")) {
    return rank_in("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
                   "OMPI_COMM_WORLD_LOCAL_SIZE");
  }
  if (std::getenv("MPI_LOCALRANKID")) {
    return rank_in("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS");
  }
  if (std::getenv("PMIX_RANK") && !value_of("PMIX_NAMESPACE").starts_with("slurm.")) {
    return {.pe = number_in(value_of("PMIX_RANK"))};
  }
  return {number_in(value_of("SLURM_PROCID")), number_in(value_of("SLURM_STEP_NUM_TASKS")),
          number_in(value_of("SLURM_LOCALID")),
          static_cast<int>(split(value_of("SLURM_GTIDS"), ',').size())};
}

Rank rank_in(const Layout& layout, int pe) {
  Rank rank{.pe = pe};
  std::string own_host;
  for (const Host& run : layout) {
    if (rank.job_size <= pe) own_host = run.name;
    rank.job_size += run.slots;
  }
  int first = 0;
  for (const Host& run : layout) {
    if (run.name == own_host) {
      rank.local_pe += std::clamp(pe - first, 0, run.slots);
      rank.local_size += run.slots;
    }
    first += run.slots;
  }
  return rank;
}

std::pair<std::string, std::string> cut_at(char separator, const std::string& text) {
  const std::size_t at = text.find(separator);
  return {text.substr(0, at), at == std::string::npos ? "" : text.substr(at + 1)};
}

[[noreturn]] void refuse_description() {
  refuse(std::string(kAsPeOption) + " is for oshrun's own use", "See oshrun --help");
}

}  // namespace

Words describe_for_pes(const Options& options, const Layout& layout) {
  Words words;
  const auto add = [&](const char* key, const std::string& value) {
    if (!value.empty()) words.push_back(key + ('=' + value));
  };
  for (const Host& run : layout) add("on", format("%s:%d", run.name.c_str(), run.slots));
  add("out", options.redirection.out_pattern);
  add("err", options.redirection.err_pattern);
  if (options.redirection.merges_err) add("merge", "yes");
  if (!options.redirection.reader) add("stdin", "none");
  for (const Part& part : options.parts) {
    if (options.parts.size() > 1) add("pes", std::to_string(part.pes));
    add("wdir", part.folder);
    add("path", part.search_path);
    for (const auto& [name, value] : part.variables) add("env", name + '=' + value);
    for (const std::string& word : part.command) words.push_back(kDisguise + word);
  }
  return words;
}

void run_as_pe(const Words& description) {
  std::vector<Part> parts(1);
  Redirection redirection;
  Layout layout;
  for (const std::string& word : description) {
    if (word.starts_with(kDisguise)) {
      parts.back().command.push_back(word.substr(1));
      continue;
    }
    Part& part = parts.back().command.empty() ? parts.back() : parts.emplace_back();
    const auto [key, value] = cut_at('=', word);
    if (key == "on") {
      layout.push_back({cut_at(':', value).first, number_in(cut_at(':', value).second)});
    } else if (key == "out" || key == "err") {
      (key == "out" ? redirection.out_pattern : redirection.err_pattern) = value;
    } else if (key == "merge") {
      redirection.merges_err = true;
    } else if (key == "stdin") {
      ::dup2(Descriptor(::open("/dev/null", O_RDONLY)).get(), STDIN_FILENO);
    } else if (key == "pes") {
      part.pes = number_in(value);
    } else if (key == "wdir" || key == "path") {
      (key == "wdir" ? part.folder : part.search_path) = value;
    } else if (key == "env") {
      part.variables.push_back(cut_at('=', value));
    } else {
      refuse_description();
    }
  }
  if (parts.back().command.empty()) refuse_description();
  const Rank rank = rank_from_launcher();
  become_pe(parts, redirection, layout.empty() ? rank : rank_in(layout, rank.pe));
}

}  // namespace farside::oshrun
