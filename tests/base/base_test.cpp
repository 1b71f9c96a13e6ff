#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <mutex>
#include <thread>

#include "base/light_mutex.hpp"
#include "base/machine.hpp"
#include "base/pmi_wire.hpp"
#include "base/settings.hpp"
#include "base/spelling.hpp"
#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "tests/support/command.hpp"

namespace farside {
namespace {

using testing::ElementsAre;
using testing::ExitedWithCode;
using testing::HasSubstr;

constexpr std::size_t kKiB = 1024;
constexpr std::size_t kMiB = 1024 * kKiB;
constexpr std::size_t kGiB = 1024 * kMiB;

TEST(LightMutex, KeepsOutThreadsThatStartWhileItIsHeld) {
  constexpr int kThreads = 4;
  constexpr int kTurns = 20000;
  LightMutex mutex;
  int count = 0;
  mutex.lock();
  EXPECT_FALSE(mutex.try_lock());
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([&] {
      for (int turn = 0; turn < kTurns; ++turn) {
        const std::lock_guard lock(mutex);
        const int seen = count;
        if (turn % 1000 == 0) std::this_thread::yield();
        count = seen + 1;
      }
    });
  }
  std::this_thread::yield();
  EXPECT_EQ(count, 0);
  mutex.unlock();
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(count, kThreads * kTurns);
}

TEST(Spelling, CountsEditsAndPrefersANameThatHoldsWhatWasTyped) {
  EXPECT_EQ(edit_distance("kitten", "sitting"), 3U);
  EXPECT_EQ(edit_distance("", "abc"), 3U);
  const std::vector<std::string> names{"debug", "peer_timeout", "atomics"};
  EXPECT_EQ(nearest_name("dbeug", names), "debug");
  EXPECT_EQ(nearest_name("time", names), "peer_timeout");
}

TEST(OutputOf, GivesWhatAProgramPrintsOrNothing) {
  using namespace std::chrono_literals;
  const std::vector<std::string> both{"sh", "-c", "echo out; echo err >&2"};
  EXPECT_EQ(output_of(both, ErrorOutput::kept, 60s), "out\nerr\n");
  EXPECT_EQ(output_of(both, ErrorOutput::dropped, 60s), "out\n");
  EXPECT_EQ(output_of({"/no/such/program"}, ErrorOutput::kept, 60s), "");
  EXPECT_EQ(output_of({"sleep", "1000"}, ErrorOutput::kept, 10ms), "");
}

TEST(ParseSize, ScalesByPowersOfTwoInEitherCase) {
  EXPECT_EQ(parse_size("0"), 0U);
  EXPECT_EQ(parse_size(" +4096\n"), 4096U);
  EXPECT_EQ(parse_size("3k"), 3 * kKiB);
  EXPECT_EQ(parse_size("20M"), 20 * kMiB);
  EXPECT_EQ(parse_size("2 g"), 2 * kGiB);
  EXPECT_EQ(parse_size("1T"), 1024 * kGiB);
}

TEST(ParseSize, RoundsAFractionUpToAWholeByte) {
  EXPECT_EQ(parse_size("1.5g"), 1536 * kMiB);
  EXPECT_EQ(parse_size(".5m"), 512 * kKiB);
  EXPECT_EQ(parse_size("3.1M"), 3250586U);
  EXPECT_EQ(parse_size("0.1"), 1U);
}

TEST(ParseSize, KeepsEveryDigitOfAWholeNumber) {
  EXPECT_EQ(parse_size("52588888888852522"), 52588888888852522U);
}

TEST(ParseSize, IgnoresWhatFollowsTheMultiplier) {
  EXPECT_EQ(parse_size("20kk"), 20 * kKiB);
  EXPECT_EQ(parse_size("4GiB"), 4 * kGiB);
}

TEST(ParseSize, RefusesWhatIsNegativeTooLargeOrNoNumber) {
  for (const char* text : {"-1", "-.5m", "+-1", "8388608t", "18446744073709551616", "1e999", "inf",
                           "nan", "", " ", "m", ".", "12x", "0x10", "1,5g", "1.2.3"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
  EXPECT_EQ(parse_size("8388607t"), 8388607 * (1024 * kGiB));
}

TEST(ParseInteger, TakesTheWholeRangeWithBlanksAround) {
  EXPECT_EQ(parse_integer("\t+42\n"), 42);
  EXPECT_EQ(parse_integer("010"), 10);
  EXPECT_EQ(parse_integer("9223372036854775807"), INT64_MAX);
  EXPECT_EQ(parse_integer("-9223372036854775808"), INT64_MIN);
}

TEST(ParseInteger, RefusesAnythingElse) {
  for (const char* text : {"", "+", "+-1", "1 2", "1.0", "4k", "0x1", "9223372036854775808"}) {
    EXPECT_EQ(parse_integer(text), std::nullopt) << text;
  }
}

TEST(Hex, CarriesEveryByte) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  EXPECT_EQ(from_hex(to_hex(bytes)), bytes);
  EXPECT_EQ(to_hex("\x01\xfe"), "01fe");
  EXPECT_EQ(from_hex(""), "");
}

TEST(Hex, RefusesAnythingButPairsOfDigits) {
  for (const char* text : {"a", "abc", "0g", "g0", "-1", "+1", " 1", "0x"}) {
    EXPECT_EQ(from_hex(text), std::nullopt) << text;
  }
}

TEST(Text, SplitTrimsPiecesAndDropsEmptyOnes) {
  EXPECT_THAT(split(", a b ,,c, ", ','), ElementsAre("a b", "c"));
}

TEST(Text, ASizeIsDescribedInItsLargestUnit) {
  EXPECT_EQ(describe_size(1023), "1023 bytes");
  EXPECT_EQ(describe_size(1536 * kMiB), "1.5 GiB");
  EXPECT_EQ(describe_size(SIZE_MAX), "16 EiB");
}

TEST(PmiWire, ALineGivesBackItsFields) {
  const std::string line = pmi::make_line("put", {{"key", "k"}, {"empty", ""}, {"value", "a=b"}});
  EXPECT_EQ(line, "cmd=put key=k empty= value=a=b\n");
  EXPECT_EQ(pmi::field(line, "cmd"), "put");
  EXPECT_EQ(pmi::field(line, "empty"), "");
  EXPECT_EQ(pmi::field(line, "value"), "a=b");
}

TEST(PmiWire, OnlyAWholeNameMatches) {
  EXPECT_EQ(pmi::field("keylen=1 mykey=2 key value=key=3", "key"), std::nullopt);
  EXPECT_EQ(pmi::field("keylen=1  key=2", "key"), "2");
}

class Environment : public testing::Test {
 protected:
  void SetUp() override { clear(); }
  void TearDown() override { clear(); }

  static void set(const char* variable, const char* text) { setenv(variable, text, 1); }
  static Settings read() { return Settings::from_environment("shmem_init"); }

 private:
  static void clear() {
    for (const Setting& setting : all_settings()) {
      unsetenv(setting.variable().c_str());
      for (const auto other : split(setting.other_variables, ' ')) {
        unsetenv(std::string(other).c_str());
      }
    }
  }
};

TEST_F(Environment, WithNothingSetGivesTheDefaults) {
  const Settings settings = read();
  EXPECT_TRUE(settings.transport.automatic);
  EXPECT_EQ(settings.symmetric_size, std::nullopt);
  EXPECT_FALSE(settings.debug);
  EXPECT_TRUE(settings.node_collectives);
}

TEST_F(Environment, OurVariableBeatsTheStandardOneWhichBeatsTheOldOnes) {
  std::size_t size = 0;
  for (const char* variable : {"SHMEM_SYMMETRIC_HEAP_SIZE", "SMA_SYMMETRIC_SIZE",
                               "SHMEM_SYMMETRIC_SIZE", "FARSIDE_SYMMETRIC_SIZE"}) {
    set(variable, std::to_string(++size).c_str());
    EXPECT_EQ(read().symmetric_size, size) << variable;
  }
}

TEST_F(Environment, AnEmptySizeCountsAsUnset) {
  set("FARSIDE_SYMMETRIC_SIZE", "");
  set("SHMEM_SYMMETRIC_SIZE", " ");
  set("SMA_SYMMETRIC_SIZE", "1k");
  EXPECT_EQ(read().symmetric_size, kKiB);
}

TEST_F(Environment, AStandardSwitchIsOnWhateverItsValueUnlessOursIsOff) {
  for (const char* text : {"", "0", "anything"}) {
    set("SHMEM_DEBUG", text);
    EXPECT_TRUE(read().debug) << text;
  }
  set("FARSIDE_DEBUG", "Off");
  EXPECT_FALSE(read().debug);
}

TEST_F(Environment, AMalformedValueEndsTheProgramWithItsVariableAndTheCure) {
  set("SMA_SYMMETRIC_SIZE", "lots");
  EXPECT_EXIT(read(), ExitedWithCode(1), "shmem_init: SMA_SYMMETRIC_SIZE .*'lots'.*such as 512m");
  set("SHMEM_SYMMETRIC_SIZE", "1m");
  set("FARSIDE_DEBUG", "2");
  EXPECT_EXIT(read(), ExitedWithCode(1), "FARSIDE_DEBUG .*'2'.*Use 1 or 0");
}

TEST_F(Environment, TheDescriptionSaysWhereEachValueCameFrom) {
  set("SMA_SYMMETRIC_SIZE", "2g");
  EXPECT_THAT(describe_settings(), HasSubstr("symmetric_size = 2g (from SMA_SYMMETRIC_SIZE)"));
  EXPECT_THAT(describe_settings(), HasSubstr("transport = auto (default)"));
}

TEST_F(Environment, SharedMemoryGoesWithAtMostOneNetwork) {
  set("FARSIDE_TRANSPORT", "SHM, verbs");
  const TransportChoice choice = read().transport;
  EXPECT_FALSE(choice.automatic);
  EXPECT_TRUE(choice.shared_memory);
  EXPECT_EQ(choice.network, "verbs");
  set("FARSIDE_TRANSPORT", "ucx");
  EXPECT_FALSE(read().transport.shared_memory);
  for (const char* text : {"verbs,ucx", "auto,shm", "pigeon", ","}) {
    EXPECT_FALSE(find_setting("transport")->accepts(text)) << text;
  }
}

TEST(SettingsTable, EveryRowIsFoundByNameAndAcceptsItsDefault) {
  for (const Setting& setting : all_settings()) {
    EXPECT_EQ(find_setting(setting.name), &setting);
    EXPECT_TRUE(setting.accepts(setting.default_text)) << setting.name;
  }
  EXPECT_EQ(find_setting("transports"), nullptr);
}

class FakeMachine : public testing::Test {
 protected:
  void SetUp() override {
    root_.write("proc/meminfo", "MemFree:  1 kB\nMemAvailable:   900 kB\nSwapFree:  100 kB\n");
  }
  void join(const std::string& cgroups) { root_.write("proc/self/cgroup", cgroups); }
  void set(const std::string& file, const std::string& text) {
    root_.write("sys/fs/cgroup/" + file, text + '\n');
  }
  std::size_t memory() const { return available_memory(root_.path()); }
  std::optional<double> quota() const { return processor_quota(root_.path()); }

 private:
  test::ScratchFolder root_;
};

TEST_F(FakeMachine, WithoutLimitsOffersAvailableMemoryAndSwap) {
  join("3:cpu:/\n2:memory:/\n0::/job\n");
  set("job/memory.max", "max");
  set("job/cpu.max", "max 100000");
  set("memory/memory.limit_in_bytes", "9223372036854771712");
  set("cpu/cpu.cfs_quota_us", "-1");
  set("cpu/cpu.cfs_period_us", "100000");
  EXPECT_EQ(memory(), 1000 * kKiB);
  EXPECT_EQ(quota(), std::nullopt);
}

TEST_F(FakeMachine, AVersion2CgroupLeavesItsLimitLessWhatCannotBeReclaimed) {
  join("0::/job\n");
  set("job/memory.max", "9000");
  set("job/memory.current", "5000");
  set("job/memory.stat", "file 999\ninactive_file 300\nactive_file 20");
  EXPECT_EQ(memory(), 4320U);
  set("job/memory.current", "20000");
  EXPECT_EQ(memory(), 0U);
}

TEST_F(FakeMachine, AVersion1CgroupIsFoundByItsController) {
  join("5:cpuset:/other\n4:cpu,cpuacct:/job\n3:memory:/job\n");
  set("memory/job/memory.limit_in_bytes", "9000");
  set("memory/job/memory.usage_in_bytes", "5000");
  set("memory/job/memory.stat", "inactive_file 1\ntotal_inactive_file 300\ntotal_active_file 20");
  set("memory/other/memory.limit_in_bytes", "1");
  set("cpu/job/cpu.cfs_quota_us", "250000");
  set("cpu/job/cpu.cfs_period_us", "100000");
  EXPECT_EQ(memory(), 4320U);
  EXPECT_EQ(quota(), 2.5);
}

TEST_F(FakeMachine, TheTightestAncestorDecides) {
  join("0::/user/job/step\n");
  set("user/job/step/memory.max", "9000");
  set("user/job/memory.max", "7000");
  set("user/memory.max", "8000");
  set("user/job/step/cpu.max", "400 100");
  set("user/job/cpu.max", "50 100");
  set("user/cpu.max", "200 100");
  EXPECT_EQ(memory(), 7000U);
  EXPECT_EQ(quota(), 0.5);
}

TEST_F(FakeMachine, AContainerFindsItsLimitAtTheMountPoint) {
  join("3:memory:/path/on/the/host\n");
  set("memory/memory.limit_in_bytes", "6000");
  EXPECT_EQ(memory(), 6000U);
}

TEST(Machine, WithoutProcOffersTheInstalledMemory) {
  const test::ScratchFolder root;
  EXPECT_EQ(available_memory(root.path()), installed_memory());
}

}  // namespace
}  // namespace farside
