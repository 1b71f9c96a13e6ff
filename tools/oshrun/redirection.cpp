#include "tools/oshrun/redirection.hpp"

#include <cstring>
#include <ctime>
#include <filesystem>

#include "base/machine.hpp"
#include "base/text.hpp"
#include "tools/oshrun/system.hpp"

namespace farside::oshrun {
namespace {

/// Replaces each % and the letter after it.
template <class Meaning>
std::string substitute(const std::string& pattern, Meaning meaning_of) {
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const bool is_field = pattern[at] == '%' && at + 1 < pattern.size();
    text += is_field ? meaning_of(pattern[++at]) : std::string(1, pattern[at]);
  }
  return text;
}

bool differs_by_pe(const std::string& pattern) {
  return expand_pattern(pattern, 0, 2) != expand_pattern(pattern, 1, 2);
}

void write_to(const std::string& path, int stream) {
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  // Both streams may lead to one file.
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0666));
  if (!file) {
    refuse(format("cannot write the output to '%s': %s", path.c_str(), std::strerror(errno)),
           "Name a file in a folder that you may write to");
  }
  ::dup2(file.get(), stream);
}

void open_files(const Redirection& redirection, bool of_one_pe, int pe, int job_size) {
  for (const auto& [pattern, stream] : {std::pair{redirection.out_pattern, STDOUT_FILENO},
                                        {redirection.err_pattern, STDERR_FILENO}}) {
    if (!pattern.empty() && differs_by_pe(pattern) == of_one_pe) {
      write_to(expand_pattern(pattern, pe, job_size), stream);
    }
  }
}

}  // namespace

std::string read_pattern(const std::string& option, const std::string& text) {
  return substitute(text, [&](char letter) -> std::string {
    if (letter == 'r' || letter == '%') return {'%', letter};
    if (letter == 'h' && differs_by_pe(text)) return "%h";
    if (letter == 'g') return "0";
    if (letter == 't') return std::to_string(std::time(nullptr));
    refuse(format("%s '%s' cannot have %%%c", option.c_str(), text.c_str(), letter),
           "Use %r for the PE, with it %h for its host, and %t for the time");
  });
}

std::string expand_pattern(const std::string& pattern, int pe, int job_size) {
  return substitute(pattern, [&](char letter) -> std::string {
    const auto digits = static_cast<int>(std::to_string(job_size).size());
    if (letter == 'r' || letter == 'R') return format("%0*d", letter == 'R' ? digits : 1, pe);
    return letter == 'h' ? host_name() : std::string(1, letter);
  });
}

void redirect_job(const Redirection& redirection) { open_files(redirection, false, 0, 1); }

void redirect_pe(const Redirection& redirection, int pe, int job_size) {
  open_files(redirection, true, pe, job_size);
  if (redirection.merges_err) ::dup2(STDOUT_FILENO, STDERR_FILENO);
}

}  // namespace farside::oshrun
