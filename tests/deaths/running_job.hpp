// A job that runs while the test acts on it, and whose every process is accounted for.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/pinned.hpp"
#include "tests/support/command.hpp"

namespace farside::test {

/// Its processes form a group of their own, and those that lose their parent become the test's
/// children. A wait that lasts a minute throws.
class RunningJob : Pinned {
 public:
  /// As `run_job`.
  RunningJob(int pes, const Words& command);
  ~RunningJob();

  /// The process that was started.
  pid_t oshrun() const { return oshrun_; }

  /// The job's working folder and TMPDIR. It starts empty.
  const ScratchFolder& folder() const { return folder_; }

  /// Waits until that many lines of standard output start with `word`, and gives the rest of each.
  Words await_lines(const std::string& word, std::size_t count) const;

  /// Waits until no process of the job is left.
  Outcome finish();

 private:
  ScratchFolder folder_;
  ScratchFolder streams_;
  pid_t oshrun_ = 0;
};

pid_t parent_of(pid_t process);

}  // namespace farside::test
