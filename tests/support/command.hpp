// Runs a program as a user would, and keeps what it printed.
#pragma once

#include <chrono>
#include <filesystem>
#include <iosfwd>
#include <string>
#include <vector>

namespace farside::test {

using Words = std::vector<std::string>;

struct Outcome {
  int status;  ///< As a shell gives it: 128 plus the signal for a death, 124 at the time limit.
  std::string out;
  std::string err;
};
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

struct RunOptions {
  Words environment = {};  ///< NAME=VALUE
  std::string input = {};
  std::chrono::seconds limit{60};
};

Outcome run(const Words& command, const RunOptions& options = {});

/// Runs `command` on `pes` PEs under this build's oshrun. It may start with options for oshrun.
Outcome run_job(int pes, const Words& command, const RunOptions& options = {});

/// The path of one of this build's programs, such as "oshcc".
std::string tool(const std::string& name);

Words lines_of(const std::string& text);

/// A new folder, removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string path(const std::string& name = "") const { return root_ / name; }

  /// Makes the file, and the folders above it, and returns its path.
  std::string write(const std::string& name, const std::string& text) const;
  std::string read(const std::string& name) const;

 private:
  std::filesystem::path root_;
};

}  // namespace farside::test
