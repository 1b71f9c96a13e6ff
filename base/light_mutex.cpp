#include "base/light_mutex.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace farside {

void LightMutex::sleep_until_locked() noexcept {
  while (state_.exchange(State::contended, std::memory_order_acquire) != State::unlocked) {
    ::syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, State::contended, nullptr);
  }
}

void LightMutex::wake_one() noexcept { ::syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1); }

}  // namespace farside
