// A thread of the library's own.
#pragma once

#include <pthread.h>

#include <array>
#include <csignal>
#include <thread>
#include <utility>

#include "base/pinned.hpp"

namespace farside {

/// What the library's threads leave unblocked. A blocked fault would kill without running its
/// handler. Nothing sends the other, so that no program's mask is the same as this one.
inline constexpr std::array kUnblockedSignals{SIGSEGV, SIGSTKFLT};

/// A thread that this one starts meanwhile, itself or through another library, takes none of the
/// program's signals. By that mask oshrun knows that it is not the program's.
class BlockedSignals : Pinned {
 public:
  BlockedSignals() {
    sigset_t all;
    ::sigfillset(&all);
    for (const int signal : kUnblockedSignals) ::sigdelset(&all, signal);
    ::pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// `name` shows in a debugger.
template <class Work>
std::thread start_background_thread(const char* name, Work work) {
  const BlockedSignals blocked;
  std::thread thread(std::move(work));
  ::pthread_setname_np(thread.native_handle(), name);
  return thread;
}

}  // namespace farside
