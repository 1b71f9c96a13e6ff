#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <hwloc.h>
#include <unistd.h>

#include <optional>
#include <random>

#include "base/text.hpp"
#include "tools/oshrun/core_claims.hpp"
#include "tools/oshrun/layout.hpp"
#include "tools/oshrun/line_merger.hpp"
#include "tools/oshrun/placement.hpp"

namespace farside::oshrun {
namespace {

using Sets = std::vector<Cpus>;

std::vector<Core> machine(const char* description, const char* allowed_list = "0-") {
  hwloc_topology_t topology = nullptr;
  hwloc_topology_init(&topology);
  EXPECT_EQ(hwloc_topology_set_synthetic(topology, description), 0);
  EXPECT_EQ(hwloc_topology_load(topology), 0);
  hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
  hwloc_bitmap_list_sscanf(allowed, allowed_list);
  std::vector<Core> cores = cores_of(topology, allowed);
  hwloc_bitmap_free(allowed);
  hwloc_topology_destroy(topology);
  return cores;
}

constexpr const char* kFourCores = "core:4 pu:1";
constexpr const char* kTwoNodes = "pack:2 numa:1 core:4 pu:1";
constexpr const char* kSiblings = "core:2 pu:2(indexes=0,2,1,3)";

Sets bound(const char* description, const Request& request, const std::set<int>& taken = {}) {
  return place(machine(description), taken, request).cpus;
}

TEST(Placement, SharesTheCoresInEqualRuns) {
  EXPECT_EQ(bound(kFourCores, {1}), (Sets{{0, 1, 2, 3}}));
  EXPECT_EQ(bound(kFourCores, {2}), (Sets{{0, 1}, {2, 3}}));
  EXPECT_EQ(bound(kFourCores, {3}), (Sets{{0}, {1}, {2}}));
  EXPECT_EQ(bound(kSiblings, {2}), (Sets{{0, 2}, {1, 3}}));
}

TEST(Placement, FillsNumaNodesEvenlyAndStraddlesNone) {
  EXPECT_EQ(bound(kTwoNodes, {1}), (Sets{{0, 1, 2, 3}}));
  EXPECT_EQ(bound(kTwoNodes, {6}), (Sets{{0}, {1}, {2}, {4}, {5}, {6}}));
  EXPECT_EQ(bound("pack:2 numa:1 core:3 pu:1", {3}), (Sets{{0}, {1}, {3}}));
}

TEST(Placement, GivesThreadsRoomOrDoesNotBind) {
  EXPECT_EQ(bound(kTwoNodes, {.pes = 1, .threads = 6}), (Sets{{0, 1, 2, 3, 4, 5, 6, 7}}));
  EXPECT_EQ(bound(kSiblings, {.pes = 2, .threads = 2}), (Sets{{0, 2}, {1, 3}}));
  EXPECT_EQ(bound(kFourCores, {.pes = 2, .threads = 3}), Sets{});
  EXPECT_EQ(bound(kFourCores, {.pes = 8, .threads = 2}), Sets{});
}

TEST(Placement, DealsMorePesThanCoresRoundRobin) {
  EXPECT_EQ(bound("core:2 pu:1", {5}), (Sets{{0}, {1}, {0}, {1}, {0}}));
}

TEST(Placement, AvoidsClaimedCoresOrDoesNotBind) {
  EXPECT_EQ(bound(kFourCores, {2}, {0, 2}), (Sets{{1}, {3}}));
  EXPECT_EQ(bound(kFourCores, {3}, {0, 2}), Sets{});
  EXPECT_EQ(bound(kFourCores, {8}, {0}), Sets{});
}

TEST(Placement, StaysWithinTheAllowedCpus) {
  const auto cores = machine(kSiblings, "2-3");
  const Placement placement = place(cores, {}, {2});
  EXPECT_EQ(placement.cpus, (Sets{{2}, {3}}));
  EXPECT_EQ(placement.cores, (std::set{0, 1}));
}

TEST(Placement, AQuotaLimitsTheDefaultCountAndLeavesTheJobUnbound) {
  const auto cores = machine(kFourCores);
  EXPECT_EQ(default_pe_count(cores, std::nullopt), 4);
  EXPECT_EQ(default_pe_count(cores, 16), 4);
  EXPECT_EQ(default_pe_count(cores, 2.5), 2);
  EXPECT_EQ(default_pe_count(cores, 0.5), 1);
  EXPECT_EQ(bound(kFourCores, {.pes = 2, .quota = 2}), Sets{});
  EXPECT_EQ(bound(kFourCores, {.pes = 2, .quota = 4}), (Sets{{0, 1}, {2, 3}}));
}

TEST(Placement, ANamedUnitAlwaysBindsAndPrefersFreeCores) {
  EXPECT_EQ(bound(kFourCores, {2, BindTo::kCore}), (Sets{{0}, {1}}));
  EXPECT_EQ(bound(kFourCores, {2, BindTo::kCore, 2}), (Sets{{0, 1}, {2, 3}}));
  EXPECT_EQ(bound(kFourCores, {3, BindTo::kCore}, {0, 1}), (Sets{{2}, {3}, {0}}));
  EXPECT_EQ(bound(kSiblings, {3, BindTo::kHardwareThread}), (Sets{{0}, {1}, {2}}));
  EXPECT_EQ(bound(kFourCores, {2, BindTo::kNone}), Sets{});
}

TEST(Placement, DomainsTakeBlocksOfPes) {
  constexpr const char* kSplitPackages = "pack:2 numa:2 core:1 pu:1";
  EXPECT_EQ(bound(kSplitPackages, {3, BindTo::kPackage}), (Sets{{0, 1}, {0, 1}, {2, 3}}));
  EXPECT_EQ(bound(kSplitPackages, {4, BindTo::kNuma}), (Sets{{0}, {1}, {2}, {3}}));
}

TEST(Placement, SharesAreEqualDisjointAndLocalWhateverIsTaken) {
  const auto cores = machine("pack:3 numa:1 core:7 pu:1");
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::set<int> used;
    for (auto draws = random() % 20; draws > 0; --draws)
      used.insert(static_cast<int>(random() % 21));
    const auto pes = 1 + random() % (cores.size() - used.size());
    const Sets sets = place(cores, used, {static_cast<int>(pes)}).cpus;
    ASSERT_EQ(sets.size(), pes);
    for (const Cpus& cpus : sets) {
      ASSERT_EQ(cpus.size(), sets.front().size());
      ASSERT_EQ(cpus.front() / 7, cpus.back() / 7);
      for (const int cpu : cpus) ASSERT_TRUE(used.insert(cpu).second);
    }
  }
}

Mapping mapping_of(const char* map_by, const char* rank_by = nullptr,
                   const char* bind_to = nullptr) {
  Mapping mapping;
  mapping.read_map_by(map_by);
  if (rank_by) mapping.read_rank_by(rank_by);
  if (bind_to) mapping.read_bind_to(bind_to);
  return mapping;
}

TEST(Mapping, DealsPesToTheUnitsOfAHost) {
  const auto mapped = [](int pes, const Mapping& mapping, const char* description = kTwoNodes) {
    return bound(description, mapping.request(pes, 1));
  };
  EXPECT_EQ(mapped(4, mapping_of("socket")), (Sets{{0, 1}, {4, 5}, {2, 3}, {6, 7}}));
  EXPECT_EQ(mapped(3, mapping_of("numa", nullptr, "core")), (Sets{{0}, {4}, {1}}));
  EXPECT_EQ(mapped(3, mapping_of("numa", "core", "core")), (Sets{{0}, {1}, {4}}));
  EXPECT_EQ(mapped(3, mapping_of("ppr:3:package")), (Sets{{0}, {1}, {2}}));
  EXPECT_EQ(mapped(2, mapping_of("ppr:1:socket:PE=2")), (Sets{{0, 1}, {4, 5}}));
  EXPECT_EQ(mapped(2, mapping_of("slot:PE=3")), (Sets{{0, 1, 2}, {3, 4, 5}}));
  EXPECT_EQ(mapped(2, mapping_of("slot", nullptr, "core:2")), (Sets{{0, 1}, {2, 3}}));
  EXPECT_EQ(mapped(3, mapping_of("hwthread"), kSiblings), (Sets{{0}, {2}, {1}}));
  EXPECT_EQ(count_units(machine(kTwoNodes), Unit::kPackage), 2);
}

/// A letter for each PE. A part is its count, or 0, and its hosts.
std::string hosts_of(const Mapping& mapping,
                     const std::vector<std::pair<int, std::string>>& parts) {
  std::vector<Demand> demands;
  for (const auto& [pes, hosts] : parts) {
    Demand& demand = demands.emplace_back();
    if (pes > 0) demand.pes = pes;
    if (!hosts.empty()) demand.hosts.add(hosts, "the test");
  }
  std::string letters;
  for (const Host& run : lay_out(demands, mapping)) {
    letters.append(static_cast<std::size_t>(run.slots), run.name.front());
  }
  return letters;
}

TEST(Mapping, DealsPesToHosts) {
  EXPECT_EQ(hosts_of({}, {{5, "a:4,b:4"}}), "aaaab");
  EXPECT_EQ(hosts_of(mapping_of("node"), {{0, "a:2,b:4"}}), "ababbb");
  EXPECT_EQ(hosts_of(mapping_of("node", "slot"), {{5, "a:4,b:4"}}), "aaabb");
  EXPECT_EQ(hosts_of(mapping_of("slot", "node"), {{5, "a:4,b:4"}}), "abaaa");
  EXPECT_EQ(hosts_of(mapping_of("ppr:3:node"), {{0, "a:8,b"}}), "aaabbb");
  EXPECT_EQ(hosts_of(mapping_of("ppr:2:node", "node"), {{0, "a,b"}}), "abab");
}

TEST(Mapping, PartsWithTheSameHostsTakeTheirSlotsInOrder) {
  EXPECT_EQ(hosts_of({}, {{1, "a:2,b:2"}, {2, ""}}), "aab");
  EXPECT_EQ(hosts_of({}, {{1, "a,b"}, {0, "c:2"}, {1, "a,b"}}), "accb");
}

TEST(Placement, IsDescribedInRanges) {
  EXPECT_EQ(describe_binding({.cpus = {{0}, {1, 2, 3, 6}}}, 1), "PE 1 is bound to CPUs 1-3,6");
  EXPECT_EQ(describe_binding(place({}, {}, {1}), 0),
            "PE 0 is not bound: hwloc cannot read this machine");
}

TEST(CoreClaims, KeepJobsApartForAsLongAsTheyLive) {
  const auto cores = machine(kFourCores);
  const std::string prefix = format("farside-test-%d-", ::getpid());
  std::optional<CoreClaims> first(prefix);
  EXPECT_EQ(first->place_and_claim(cores, {2, BindTo::kCore}).cpus, (Sets{{0}, {1}}));

  CoreClaims too_large(prefix);
  EXPECT_EQ(too_large.place_and_claim(cores, {3}).cpus, Sets{});
  CoreClaims second(prefix);
  EXPECT_EQ(second.place_and_claim(cores, {2}).cpus, (Sets{{2}, {3}}));

  first.reset();
  EXPECT_EQ(CoreClaims(prefix).place_and_claim(cores, {1}).cpus, (Sets{{0, 1}}));
}

constexpr Time kStart{};
constexpr Time kPrompted = kStart + LineMerger::kPromptDelay;

TEST(LineMerger, HoldsAPieceUntilItsLineEnds) {
  LineMerger merger(2, "");
  merger.add(0, "one\ntw", kStart);
  merger.add(1, "other\n", kStart);
  EXPECT_EQ(merger.take(kStart), "one\nother\n");
  merger.add(0, "o\n", kStart);
  EXPECT_EQ(merger.take(kStart), "two\n");
  EXPECT_EQ(merger.deadline(), kNever);
}

TEST(LineMerger, ShowsAPromptAndMakesOthersWaitForItsEnd) {
  LineMerger merger(2, "[%r] ");
  merger.add(0, "Name? ", kStart);
  EXPECT_EQ(merger.deadline(), kPrompted);
  EXPECT_EQ(merger.take(kPrompted), "[0] Name? ");
  merger.add(1, "other\n", kPrompted);
  EXPECT_EQ(merger.take(kPrompted), "");
  merger.add(0, "thanks\n", kPrompted);
  EXPECT_EQ(merger.take(kPrompted), "thanks\n[1] other\n");
}

TEST(LineMerger, EndsALineThatKeepsOthersWaitingTooLong) {
  LineMerger merger(2, "[%r] ");
  merger.add(0, "Working", kStart);
  merger.take(kPrompted);
  merger.add(1, "other\n", kPrompted);
  const Time late = kPrompted + LineMerger::kOpenLinePatience;
  EXPECT_EQ(merger.deadline(), late);
  merger.add(0, "...", late);
  EXPECT_EQ(merger.take(late), "...\n[1] other\n");
  merger.add(0, "done\n", late);
  EXPECT_EQ(merger.take(late), "[0] done\n");
}

TEST(LineMerger, HoldsOnlySoMuchOfAGiantLine) {
  LineMerger merger(2, "");
  const std::string first(LineMerger::kHeldBytes, 'a');
  const std::string second(LineMerger::kHeldBytes, 'b');
  merger.add(0, first, kStart);
  merger.add(1, second, kStart);
  EXPECT_TRUE(merger.take(kStart) == first);
  EXPECT_TRUE(merger.has_room(0));
  EXPECT_FALSE(merger.has_room(1));
  merger.add(0, "\n", kStart);
  EXPECT_TRUE(merger.take(kStart) == '\n' + second);
}

TEST(LineMerger, KeepsTheLastPiecesOfPesApart) {
  LineMerger merger(2, "");
  merger.add(0, "a", kStart);
  merger.add(1, "b", kStart);
  merger.close(0);
  merger.close(1);
  EXPECT_EQ(merger.take(kStart), "a\nb");
}

}  // namespace
}  // namespace farside::oshrun
