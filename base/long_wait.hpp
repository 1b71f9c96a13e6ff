// Keeps a thread's notice on the bulletin up to date while it waits.
#pragma once

#include <chrono>

namespace farside {

class Backoff;

/// Says whether oshrun should look for deadlock.
void allow_deadlock_verdict(bool allowed);

/// After each failed look of a long wait. A new `idle_since` means that there has been progress.
void post_long_wait(const Backoff& wait, std::chrono::steady_clock::time_point idle_since,
                    std::chrono::steady_clock::time_point now) noexcept;

/// Whether oshrun may take this thread's wait for a part of a deadlock.
bool is_in_judged_wait() noexcept;

/// Counts as progress of this thread's wait: something is on its way, or has been since the last
/// look.
void note_traffic() noexcept;

/// Does nothing unless `wait` is the one that is posted.
void withdraw_long_wait(const Backoff& wait) noexcept;

}  // namespace farside
