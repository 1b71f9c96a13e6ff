// A thread of the library's own.
#pragma once

#include <pthread.h>

#include <csignal>
#include <thread>
#include <utility>

#include "base/pinned.hpp"

namespace farside {

/// A thread that this one starts meanwhile takes none of the program's signals.
class BlockedSignals : Pinned {
 public:
  BlockedSignals() {
    sigset_t all;
    ::sigfillset(&all);
    ::sigdelset(&all, SIGSEGV);  // Blocked, a fault would kill without running its handler.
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
