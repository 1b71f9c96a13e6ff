// Keeps a thread's notice on the bulletin up to date while it waits.
#pragma once

#include <chrono>

namespace farside {

class Backoff;

/// Says whether only this node's PEs can end a wait, and oshrun should look for deadlock.
void allow_deadlock_verdict(bool allowed);

/// After each failed look of a long wait. A new `idle_since` means that there has been progress.
void post_long_wait(const Backoff& wait, std::chrono::steady_clock::time_point idle_since,
                    std::chrono::steady_clock::time_point now) noexcept;

/// Does nothing unless `wait` is the one that is posted.
void withdraw_long_wait(const Backoff& wait) noexcept;

}  // namespace farside
