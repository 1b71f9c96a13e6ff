#include "tools/oshrun/environment.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "base/application.hpp"
#include "base/launcher_signs.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "tools/profiler/record.hpp"

namespace farside::oshrun {

namespace {

/// Such a variable would send the PEs to the wrong process manager, or give them a wrong rank.
bool is_from_outer_launcher(std::string_view name) {
  for (const char* prefix :
       {"PMI_", "PMIX_", "OMPI_COMM_WORLD_", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"}) {
    if (name.starts_with(prefix)) return !name.starts_with("PMIX_MCA_");
  }
  const auto is_it = [&](const char* key) { return name == variable_for_key(key); };
  return name == kOshrunsMark || is_it("appnum") ||
         std::any_of(kInfoKeys.begin(), kInfoKeys.end(), is_it);
}

/// OMP_NUM_THREADS has a count for each level of nesting. The outermost sets the team's size.
int threads_in(std::string_view text) {
  const auto levels = split(text, ',');
  const std::int64_t count = levels.empty() ? 1 : parse_integer(levels.front()).value_or(1);
  return static_cast<int>(std::clamp<std::int64_t>(count, 1, 1 << 20));
}

}  // namespace

void prepare_environment(const Options& options) {
  for (const std::string& name : variable_names()) {
    if (is_from_outer_launcher(name)) ::unsetenv(name.c_str());
  }
  ::unsetenv(profiler::kFolderVariable);
  set_variables(options.variables);
}

void set_variables(const Variables& variables) {
  for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
}

void set_rank_variables(const Rank& rank) {
  using std::to_string;
  if (rank.job_size == 0) return;
  set_variables({{kOshrunsMark, oshruns_mark(rank.pe, rank.job_size)},
                 {"OMPI_COMM_WORLD_RANK", to_string(rank.pe)},
                 {"OMPI_COMM_WORLD_SIZE", to_string(rank.job_size)}});
  if (rank.local_size == 0) return;
  set_variables({{"OMPI_COMM_WORLD_LOCAL_RANK", to_string(rank.local_pe)},
                 {"OMPI_COMM_WORLD_LOCAL_SIZE", to_string(rank.local_size)},
                 {"MPI_LOCALRANKID", to_string(rank.local_pe)},
                 {"MPI_LOCALNRANKS", to_string(rank.local_size)}});
}

Words variable_names() {
  Words names;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    names.emplace_back(text.substr(0, text.find('=')));
  }
  return names;
}

bool checks_fully() {
  CheckLevel level{};
  return kind::Checks::read(find_setting("check")->present_text(), level) &&
         level == CheckLevel::full;
}

int threads_of_a_pe(const Options& options) {
  constexpr const char* kVariable = "OMP_NUM_THREADS";
  int most = 1;
  for (const Part& part : options.parts) {
    const char* text = std::getenv(kVariable);
    for (const auto& [name, value] : part.variables) {
      if (name == kVariable) text = value.c_str();
    }
    most = std::max(most, threads_in(text ? text : ""));
  }
  return most;
}

}  // namespace farside::oshrun
