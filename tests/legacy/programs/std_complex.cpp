// Every reduction of complex numbers, on std::complex, for 2 PEs. As C++20, also on a
// farside::Array.

// Numerical codes have such macros, which the header must not trip over.
#define Real double
#define Complex double _Complex
#define imag(z) z.y
extern "C" {
#include <shmem.h>
}
#undef Real
#undef Complex
#undef imag

#include <complex>
#include <cstdio>
#if __cplusplus >= 202002L
#include <farside/shmem.hpp>
#endif

// A program's own overload stays the better match.
struct Own {};
template <class Real>
Own shmem_sum_exscan(shmem_team_t, std::complex<Real>*, std::complex<Real>*, size_t) {
  return Own();
}

namespace {

int failures = 0;
long p_sync[SHMEM_SYNC_SIZE];

template <class Real>
struct Numbers {
  std::complex<Real> source[2], dest[3], work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];

  const std::complex<Real>* terms() {
    source[0] = source[1] =
        shmem_my_pe() == 0 ? std::complex<Real>(1, 2) : std::complex<Real>(3, 4);
    shmem_barrier_all();
    return source;
  }

  void expect(int line, Real real, Real imaginary) {
    const std::complex<Real> right(real, imaginary);
    if (dest[0] != right || dest[1] != right || dest[2] != Real()) {
      std::printf("line %d is wrong\n", line);
      ++failures;
    }
    dest[0] = dest[1] = -1;
  }
};

#define ON_TEAM(routine, real, imaginary)                                  \
  failures += routine(SHMEM_TEAM_WORLD, numbers.dest, numbers.terms(), 2); \
  numbers.expect(__LINE__, real, imaginary);
#define ON_SET(routine, real, imaginary)                                    \
  routine(numbers.dest, numbers.terms(), 2, 0, 0, 2, numbers.work, p_sync); \
  numbers.expect(__LINE__, real, imaginary);
#define TEAM_ROUTINES(stem)                                      \
  ON_TEAM(stem##_sum_reduce, 4, 6)                               \
  ON_TEAM(stem##_prod_reduce, -5, 10)                            \
  ON_TEAM(stem##_sum_inscan, is_first ? 1 : 4, is_first ? 2 : 6) \
  ON_TEAM(stem##_sum_exscan, is_first ? 0 : 1, is_first ? 0 : 2)
#define ROUTINES(stem, Real)                                                                     \
  {                                                                                              \
    static Numbers<Real> numbers;                                                                \
    TEAM_ROUTINES(shmem)                                                                         \
    TEAM_ROUTINES(stem)                                                                          \
    ON_SET(stem##_sum_to_all, 4, 6)                                                              \
    ON_SET(stem##_prod_to_all, -5, 10)                                                           \
    (void)static_cast<Own>(shmem_sum_exscan(SHMEM_TEAM_WORLD, numbers.dest, numbers.source, 2)); \
  }

// It compiles only while the name is that of a single function.
template <class Routine>
void call_with_nothing(Routine routine) {
  failures += routine(SHMEM_TEAM_WORLD, NULL, NULL, 0);
}

}  // namespace

int main() {
  shmem_init();
  const bool is_first = shmem_my_pe() == 0;
  ROUTINES(shmem_complexd, double)
  ROUTINES(shmem_complexf, float)
  call_with_nothing(shmem_complexd_sum_reduce);
#if __cplusplus >= 202002L
  farside::Array<std::complex<double>> array(1, {1, 2});
  shmem_prod_reduce(SHMEM_TEAM_WORLD, array.data(), array.data(), array.size());
  failures += array[0] != std::complex<double>(-3, 4);
#endif
  std::printf("%d failures\n", failures);
}
