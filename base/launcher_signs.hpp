// What the environment says about the launcher that has started this process.
#pragma once

#include <cstdint>
#include <string>

namespace farside {

/// Tells the variables that oshrun has given a PE, Open MPI's among them, from those of a launcher
/// that runs within the job.
inline constexpr const char* kOshrunsMark = "OSHRUN_PE";
std::string oshruns_mark(int pe, int job_size);

enum class LaunchProtocol : std::uint8_t { none, pmi, pmix };

/// `none` also in a program that a PE has started.
LaunchProtocol offered_protocol();

/// Whether srun has started this process, or one above it, as a task. A batch script and salloc's
/// shell are none, though they may have a task's variables.
bool is_slurm_task();

/// Ends the process if it is one of several that a launcher has started with no protocol. Each
/// would be a job of its own, and the run would seem to work.
void refuse_foreign_launcher();

/// From now on, a program that this process starts is no part of its job.
void keep_children_out_of_job();

}  // namespace farside
