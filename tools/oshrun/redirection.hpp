// Where a job's standard streams lead, if not to oshrun's own.
#pragma once

#include <optional>
#include <string>

namespace farside::oshrun {

/// In a file's pattern, %r is the PE's number, %R the same with leading zeros, and %h its host.
struct Redirection {
  std::optional<int> reader = 0;  ///< The PE that gets the standard input.
  std::string out_pattern;
  std::string err_pattern;
  bool merges_err = false;
};

/// Gives a pattern for oshrun from one for Hydra. Throws a Refusal.
std::string read_pattern(const std::string& option, const std::string& text);

std::string expand_pattern(const std::string& pattern, int pe, int job_size);

/// A file that all PEs share takes the place of oshrun's own stream, so that lines stay whole.
void redirect_job(const Redirection& redirection);

/// Opens the files that are this PE's alone.
void redirect_pe(const Redirection& redirection, int pe, int job_size);

}  // namespace farside::oshrun
