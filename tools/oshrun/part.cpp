#include "tools/oshrun/part.hpp"

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/text.hpp"
#include "tools/oshrun/environment.hpp"
#include "tools/oshrun/profile.hpp"
#include "tools/oshrun/program.hpp"

namespace farside::oshrun {
namespace {

namespace fs = std::filesystem;

void enter(const std::string& folder) {
  if (::chdir(folder.c_str()) != 0) {
    refuse(format("cannot work in '%s': %s", folder.c_str(), std::strerror(errno)),
           "Give -wdir a folder that every host has");
  }
  std::error_code ignored;
  ::setenv("PWD", fs::current_path(ignored).c_str(), 1);
}

/// The program's name, or its path if only oshrun's own rules find it.
std::string locate(const Part& part, const fs::path& first_folder) {
  const std::string& name = part.command.front();
  if (name.find('/') == std::string::npos) {
    for (const std::string_view folder : split(part.search_path, ':')) {
      if (const fs::path path = first_folder / folder / name; is_program(path)) return path;
    }
  }
  const bool is_left_behind =
      !part.folder.empty() && !is_program(name) && is_program(first_folder / name);
  return is_left_behind ? (first_folder / name).lexically_normal().string() : name;
}

}  // namespace

std::size_t part_of(std::span<const Part> parts, int pe) {
  std::size_t index = 0;
  for (; index + 1 < parts.size() && pe >= parts[index].pes; ++index) pe -= parts[index].pes;
  return index;
}

void become_pe(std::span<const Part> parts, const Redirection& redirection, const Rank& rank) {
  const Part& part = parts[part_of(parts, rank.pe)];
  set_rank_variables(rank);
  set_variables(part.variables);
  redirect_pe(redirection, rank.pe, rank.job_size);

  std::error_code ignored;
  const fs::path first_folder = fs::current_path(ignored);
  if (!part.folder.empty()) enter(part.folder);
  Words command = part.command;
  command.front() = locate(part, first_folder);
  preload_profiler();
  throw refusal_to_execute(command.front(), execute(command));
}

}  // namespace farside::oshrun
