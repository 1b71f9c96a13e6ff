// A put that a sync does not complete, unless there is an argument.
#include <shmem.h>

#include <algorithm>
#include <array>
#include <atomic>

namespace halo {
std::array<long, 4> ghost;
std::atomic<int> copies;
std::atomic<__uint128_t> wide;
}  // namespace halo

int main(int count, char** /*arguments*/) {
  shmem_init();
  std::array<long, 4> edge{1, 2, 3, 4};
  for (int i = 0; i < 2 && shmem_my_pe() == 0; ++i) {
    if (i == 0) shmem_put(halo::ghost.data(), edge.data(), 2, 2);
    if (i == 1) shmem_put(halo::ghost.data(), edge.data(), 2, 1);
  }
  if (count > 1) shmem_quiet();
  shmem_sync_all();
  if (shmem_my_pe() == 1) std::copy_n(halo::ghost.begin(), count + 1, edge.begin());
  ++halo::copies;
  // The hooks carry out the atomics too.
  int expected = 1;
  halo::copies.compare_exchange_strong(expected, 6);
  halo::wide.store(__uint128_t{5} << 64);
  const bool is_right = halo::copies.fetch_and(3) == 6 && halo::wide.load() >> 64 == 5;
  shmem_finalize();
  return edge[1] == 2 && is_right && halo::copies == 2 ? 0 : 2;
}
