// PE 0 counts the requests in each of its calls to ibv_post_send.
#include <shmem.h>

#include <array>
#include <cstdio>
#include <functional>

#include "tests/verbs/stand_in.hpp"

namespace {

constexpr std::size_t kBurst = 12;
constexpr std::size_t kWords = 64;  // Too many to be packed.

struct Remote {
  std::array<long, 2 * kBurst * kWords> words;
  std::uint64_t signal;
  int count;
};

/// The progress thread rings for a caller that is held up, so one try need not show the chains.
void expect_chains(const char* name, const std::vector<int>& wanted,
                   const std::function<void()>& work) {
  std::vector<int> chains;
  for (int tries = 0; tries < 1000 && chains != wanted; ++tries) {
    chains.clear();
    farside::test::list_chains(&chains);
    work();
    farside::test::list_chains(nullptr);
    shmem_quiet();
  }
  if (chains == wanted) return;
  std::fprintf(stderr, "%s: the chains were", name);
  for (const int length : chains) std::fprintf(stderr, " %d", length);
  std::fputs("\n", stderr);
}

void count_chains(Remote& remote) {
  std::array<long, kBurst * kWords> local{};
  long* words = remote.words.data();
  const auto put_burst = [&](std::size_t length) {
    for (std::size_t i = 0; i < kBurst; ++i) {
      shmem_long_put_nbi(words + i * kWords, local.data(), length, 1);
    }
    shmem_quiet();
  };

  expect_chains("a lone put", {1}, [&] { shmem_long_put_nbi(words, local.data(), 1, 1); });
  expect_chains("blocking puts", {1, 1, 1}, [&] {
    for (int i = 0; i < 3; ++i) shmem_long_p(words + i, i, 1);
  });
  // The flush takes the place of the first put.
  expect_chains("short puts", {1, kBurst}, [&] { put_burst(1); });
  expect_chains("longer puts", {1, kBurst}, [&] { put_burst(kWords); });
  expect_chains("a batch", {kBurst + 1}, [&] {
    shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH, nullptr, 0);
    put_burst(kWords);
    shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
  });
  expect_chains("gets", {1, kBurst - 1}, [&] {
    for (std::size_t i = 0; i < kBurst; ++i) {
      shmem_long_get_nbi(&local[i * kWords], words, kWords, 1);
    }
    shmem_quiet();
  });
  expect_chains("a strided put", {kBurst}, [&] {
    shmem_long_ibput(words, local.data(), 2 * kWords, kWords, kWords, kBurst, 1);
  });
  expect_chains("a strided get", {kBurst}, [&] {
    shmem_long_ibget(local.data(), words, kWords, 2 * kWords, kWords, kBurst, 1);
  });
  for (const int op : {SHMEM_SIGNAL_SET, SHMEM_SIGNAL_ADD}) {
    expect_chains("a put with its signal", {2}, [&] {
      shmem_long_put_signal(words, local.data(), kWords, &remote.signal, 1, op, 1);
    });
  }
  // The puts wait for the reply to a second packet, which asks whether the first is done.
  expect_chains("a backlog", {1, 1, kBurst + 1}, [&] {
    shmem_int_atomic_inc(&remote.count, 1);
    shmem_fence();
    put_burst(kWords);
  });
}

}  // namespace

int main() {
  shmem_init();
  auto* remote = static_cast<Remote*>(shmem_calloc(1, sizeof(Remote)));
  if (shmem_my_pe() == 0) count_chains(*remote);
  shmem_finalize();
}
