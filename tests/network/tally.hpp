// Counts the work that a PE's operations take.
#pragma once

#include <sched.h>
#include <shmemx.h>
#include <sys/shm.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <map>
#include <string_view>

#include "tests/shmem/suite.hpp"

namespace farside::test {

/// The watchdog asks a peer to confirm a connection that has rested, at a time that no test knows.
inline const int kWithoutWatchdog = setenv("FARSIDE_PEER_TIMEOUT", "0", 1);

inline std::uint64_t counter(const char* name) {
  std::uint64_t value = 0;
  EXPECT_EQ(shmemx_counter_read(name, &value), 0) << name;
  return value;
}

class Tally {
 public:
  Tally() {
    for (int i = 0; const char* name = shmemx_counter_name(i); ++i) before_[name] = counter(name);
  }
  long operator[](const char* name) const {
    return static_cast<long>(counter(name) - before_.at(name));
  }

 private:
  std::map<std::string_view, std::uint64_t> before_;
};

inline void spin_until(const volatile long& flag, long value) {
  while (flag != value) sched_yield();
}

/// Collective. A word that the PEs share behind the library's back.
inline std::atomic<long>& share_word() {
  static int id;
  if (my_pe() == 0) id = shmget(IPC_PRIVATE, sizeof(long), 0600);
  shmem_int_broadcast(SHMEM_TEAM_WORLD, &id, &id, 1, 0);
  auto* word = static_cast<std::atomic<long>*>(shmat(id, nullptr, 0));
  shmctl(id, IPC_RMID, nullptr);
  return *word;
}

/// Runs `work` on PE 0 while the others stay outside the library, so that they send it nothing.
inline void alone_on_first_pe(const std::function<void()>& work) {
  static std::atomic<long>& ready = share_word();
  static long done;
  static long round;
  ++round;
  shmem_barrier_all();
  // Not through the library: PE 0 would see the word change, and only then answer for it.
  if (my_pe() != 0) {
    ++ready;
    return spin_until(done, round);
  }
  while (ready != round * last_pe()) sched_yield();
  work();
  for (int pe = 1; pe < n_pes(); ++pe) shmem_long_p(&done, round, pe);
}

}  // namespace farside::test
