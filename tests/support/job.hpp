// What the test programs that run as a job share, whichever API they test.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace farside::test {

using Byte = unsigned char;
using Bytes = std::vector<Byte>;

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;

/// Fills the memory that an operation must leave alone.
inline constexpr Byte kUntouched = 0xA5;

struct TestJob {
  int pe;
  int pes;
  void (*barrier)();
};

/// Runs every test on every PE, with a barrier after each. The first failure ends the job.
int run_tests_as_job(const TestJob& job);

/// Lets other PEs run ahead. No result may depend on how long it takes.
void dawdle(int microseconds = 500);

/// Gives the same numbers on every PE and machine for the same seeds.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t second = 0, std::uint64_t third = 0);
  std::uint64_t next();
  std::size_t below(std::size_t limit) { return next() % limit; }
  int between(int low, int high);

 private:
  std::uint64_t state_;
};

/// kNoiseSize random bytes that `pe` sends in round `round`, and that any PE can work out.
const Byte* noise(int pe, std::uint64_t round = 0);
inline constexpr std::size_t kNoiseSize = 3 * kMiB;

testing::AssertionResult same_bytes(const void* actual, const void* expected, std::size_t size);
testing::AssertionResult all_bytes_are(Byte expected, const void* actual, std::size_t size);

}  // namespace farside::test
