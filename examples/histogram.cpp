// Each PE counts the last digits of some squares, and adds its counts to those on PE 0.
//
//   oshc++ -std=c++20 histogram.cpp -o histogram && oshrun -n 4 ./histogram

#include <array>
#include <cstdio>
#include <farside/shmem.hpp>
#include <mutex>

int main() try {
  const farside::Library library;
  farside::Array<long> totals(10);
  farside::Lock lock;

  std::array<long, 10> counts{};
  for (long n = shmem_my_pe(); n < 1000; n += shmem_n_pes()) ++counts[n * n % 10];
  {
    const std::scoped_lock held(lock);
    std::array<long, 10> sums{};
    farside::get(sums, totals, 0);
    for (std::size_t digit = 0; digit < sums.size(); ++digit) sums[digit] += counts[digit];
    farside::put(totals, sums, 0);
  }
  shmem_barrier_all();

  if (shmem_my_pe() == 0) std::printf("%ld squares end in 6, and %ld in 7\n", totals[6], totals[7]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "histogram: %s\n", error.what());
  return 1;
}
