// A thread of the library's own.
#pragma once

#include <pthread.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <memory>
#include <utility>

#include "base/exhaustion.hpp"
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

/// It must be joined before it is destroyed or replaced. Unlike a std::thread, it gets a usable
/// stack whatever `ulimit -s` says.
class BackgroundThread {
 public:
  BackgroundThread() = default;

  /// Ends the job if there can be no further thread.
  BackgroundThread(const char* name, void* (*run)(void*), void* argument) {
    const BlockedSignals blocked;
    pthread_attr_t attributes;
    ::pthread_attr_init(&attributes);
    std::size_t usual_bytes = 0;
    ::pthread_attr_getstacksize(&attributes, &usual_bytes);
    // The usual size comes first, since the thread may run the program's reduction operators.
    for (const std::size_t bytes : {std::max(usual_bytes, kLeastStackBytes), kLeastStackBytes}) {
      ::pthread_attr_setstacksize(&attributes, bytes);
      if (pthread_t thread{}; ::pthread_create(&thread, &attributes, run, argument) == 0) {
        ::pthread_attr_destroy(&attributes);
        ::pthread_setname_np(thread, name);
        thread_ = thread;
        return;
      }
    }
    // pthread_create gives the same error for both.
    ran_out_of(can_map(2 * kLeastStackBytes) ? Resource::threads : Resource::memory);
  }

  BackgroundThread(BackgroundThread&& other) noexcept : thread_(std::exchange(other.thread_, {})) {}
  BackgroundThread& operator=(BackgroundThread&& other) noexcept {
    thread_ = std::exchange(other.thread_, {});
    return *this;
  }

  bool joinable() const { return thread_ != pthread_t{}; }
  void join() { ::pthread_join(std::exchange(thread_, {}), nullptr); }

 private:
  /// What the C library gives where there is no limit.
  static constexpr std::size_t kLeastStackBytes = std::size_t{2} << 20;

  pthread_t thread_{};
};

/// `name` shows in a debugger.
template <class Work>
BackgroundThread start_background_thread(const char* name, Work work) {
  const auto run = [](void* argument) noexcept -> void* {
    const std::unique_ptr<Work> own(static_cast<Work*>(argument));
    (*own)();
    return nullptr;
  };
  return {name, run, new Work(std::move(work))};
}

}  // namespace farside
