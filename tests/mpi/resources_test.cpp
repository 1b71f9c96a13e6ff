// Splitting by hardware, on 8 ranks: on this machine beside hwloc, and on a pretend one.
#include <hwloc.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "tests/mpi/suite.hpp"
#include "tests/support/command.hpp"

namespace {
std::optional<std::vector<int>> pretend_binding;
}

// The machine may have too few processors to bind to.
extern "C" int sched_getaffinity(pid_t process, std::size_t bytes, cpu_set_t* set) noexcept {
  CPU_ZERO_S(bytes, set);
  if (!pretend_binding) return ::syscall(SYS_sched_getaffinity, process, bytes, set) < 0 ? -1 : 0;
  for (const int processor : *pretend_binding) CPU_SET_S(processor, bytes, set);
  return 0;
}

namespace farside::test {
namespace {

constexpr const char* kTypeKey = "mpi_hw_resource_type";

std::string value_of(MPI_Info info, const std::string& key) {
  char value[64] = "absent";
  int room = sizeof value;
  ask(MPI_Info_get_string, info, key.c_str(), &room, value);
  return value;
}

std::string is_confined_to(const std::string& type) {
  return value_of(Info(ask(MPI_Get_hw_resource_info)), type);
}

/// None for MPI_COMM_NULL.
Ints sharers(const std::string& name, int type = MPI_COMM_TYPE_HW_GUIDED,
             const char* key = kTypeKey, MPI_Comm parent = MPI_COMM_WORLD) {
  const Info info = ask(MPI_Info_create);
  MPI_Info_set(info, key, name.c_str());
  MPI_Comm comm = ask(MPI_Comm_split_type, parent, type, 0, info);
  return comm == MPI_COMM_NULL ? Ints{} : members(Comm(comm));
}

/// This rank's run of that many.
Ints block_of(int length) { return sequence(me() / length * length, (me() / length + 1) * length); }

TEST(ThisMachine, IsSplitAsHwlocSeesIt) {
  hwloc_topology_t topology = nullptr;
  hwloc_topology_init(&topology);
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  ASSERT_EQ(hwloc_topology_load(topology), 0);
  const int processors = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
  const auto place_of = [&](int rank) {
    return hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, rank * processors / ranks())->cpuset;
  };
  EXPECT_EQ(hwloc_set_cpubind(topology, place_of(me()), HWLOC_CPUBIND_THREAD), 0);
  for (const auto type :
       {HWLOC_OBJ_MACHINE, HWLOC_OBJ_PACKAGE, HWLOC_OBJ_NUMANODE, HWLOC_OBJ_L3CACHE,
        HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L1CACHE, HWLOC_OBJ_CORE, HWLOC_OBJ_PU}) {
    const std::string name = std::string("hwloc://") + hwloc_obj_type_string(type);
    const hwloc_obj* own =
        hwloc_get_next_obj_covering_cpuset_by_type(topology, place_of(me()), type, nullptr);
    Ints expected = own ? sequence(0, ranks()) : Ints{};
    std::erase_if(expected,
                  [&](int rank) { return !hwloc_bitmap_isincluded(place_of(rank), own->cpuset); });
    EXPECT_EQ(sharers(name), expected) << name;
    EXPECT_EQ(is_confined_to(name), own ? "true" : "absent") << name;
  }
  hwloc_set_cpubind(topology, hwloc_topology_get_allowed_cpuset(topology), HWLOC_CPUBIND_THREAD);
  hwloc_topology_destroy(topology);
}

/// One package with one L3 cache, two NUMA nodes, four cores and no L2 cache. Rank r has processor
/// r.
class PretendMachine : public testing::Test {
 protected:
  PretendMachine() {
    for (int processor = 0; processor < 8; ++processor) {
      const auto write = [&](const std::string& name, const std::string& text) {
        root_.write("sys/devices/system/cpu/cpu" + std::to_string(processor) + '/' + name,
                    text + '\n');
      };
      const std::string core = std::to_string(processor & ~1) + '-' + std::to_string(processor | 1);
      write("topology/core_siblings_list", "0-7");
      write("topology/thread_siblings_list", core);
      write("node" + std::to_string(processor / 4) + "/uevent", "");
      for (const auto& [index, level, type, shared] :
           {std::array<std::string, 4>{"0", "1", "Instruction", "0-7"},
            {"1", "1", "Data", core},
            {"2", "3", "Unified", "0-7"}}) {
        write("cache/index" + index + "/level", level);
        write("cache/index" + index + "/type", type);
        write("cache/index" + index + "/shared_cpu_list", shared);
      }
    }
    ::setenv("HWLOC_FSROOT", root_.path().c_str(), 1);
    pretend_binding = Ints{me()};
  }
  ~PretendMachine() override {
    ::unsetenv("HWLOC_FSROOT");
    pretend_binding.reset();
  }

  ScratchFolder root_;
};

TEST_F(PretendMachine, IsSplitByTheNamedResource) {
  for (const int type : {MPI_COMM_TYPE_HW_GUIDED, MPI_COMM_TYPE_RESOURCE_GUIDED}) {
    for (const auto& [name, length] : {std::pair{"hwloc://Package", 8},
                                       {"hwloc://L3Cache", 8},
                                       {"mpi_shared_memory", 8},
                                       {"hwloc://NUMANode", 4},
                                       {"NUMANode", 4},
                                       {" numa ", 4},
                                       {"hwloc://L1Cache", 2},
                                       {"core", 2},
                                       {"hwloc://PU", 1}}) {
      EXPECT_EQ(sharers(name, type), block_of(length)) << name;
    }
    EXPECT_EQ(sharers("hwloc://L2Cache", type), Ints{});
    EXPECT_EQ(sharers("hwloc://Teapot", type), Ints{});
    EXPECT_EQ(ask(MPI_Comm_split_type, MPI_COMM_WORLD, type, 0, MPI_INFO_NULL), MPI_COMM_NULL);
  }
}

TEST_F(PretendMachine, LeavesOutARankThatSpansTwoOrGivesNoType) {
  if (me() == 0) pretend_binding = Ints{0, 2};
  EXPECT_EQ(is_confined_to("hwloc://Core"), me() == 0 ? "false" : "true");
  EXPECT_EQ(is_confined_to("hwloc://NUMANode"), "true");
  EXPECT_EQ(is_confined_to("hwloc://L2Cache"), "absent");
  const Ints expected = me() == 0 ? Ints{} : me() == 1 ? Ints{1} : block_of(2);
  EXPECT_EQ(sharers("hwloc://Core"), expected);
  pretend_binding = Ints{me()};
  EXPECT_EQ(sharers("hwloc://Core", me() == 0 ? MPI_UNDEFINED : MPI_COMM_TYPE_HW_GUIDED), expected);
}

TEST_F(PretendMachine, UnguidedSplitsDescendOneLevelEach) {
  const Info info = ask(MPI_Info_create);
  MPI_Comm comm = ask(MPI_Comm_dup, MPI_COMM_WORLD);
  for (const auto& [name, length] :
       {std::pair{"hwloc://NUMANode", 4}, {"hwloc://L1Cache", 2}, {"hwloc://PU", 1}}) {
    comm = ask(MPI_Comm_split_type, Comm(comm), MPI_COMM_TYPE_HW_UNGUIDED, 0, info);
    EXPECT_EQ(members(comm), block_of(length));
    EXPECT_EQ(value_of(info, kTypeKey), name);
  }
  EXPECT_EQ(ask(MPI_Comm_split_type, Comm(comm), MPI_COMM_TYPE_HW_UNGUIDED, 0, info),
            MPI_COMM_NULL);
}

TEST_F(PretendMachine, SplitsBothGroupsOfAnInterCommunicator) {
  const Comm bridge = even_to_odd();
  const Comm part = ask(MPI_Comm_split_type, bridge, MPI_COMM_TYPE_HW_UNGUIDED, 0, MPI_INFO_NULL);
  const int other = me() / 4 * 4 + 1 - me() % 2;
  EXPECT_EQ(members(Group(ask(MPI_Comm_remote_group, part))), (Ints{other, other + 2}));
}

TEST(ProcessSets, SplitOnlyACommunicatorFromASession) {
  MPI_Session session = ask(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL);
  {
    const Group all = ask(MPI_Group_from_session_pset, session, "mpi://WORLD");
    const Comm comm =
        ask(MPI_Comm_create_from_group, all, "sets", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL);
    const auto in_set = [](const char* name, MPI_Comm parent) {
      return sharers(name, MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", parent);
    };
    EXPECT_EQ(in_set("mpi://WORLD", comm), sequence(0, ranks()));
    EXPECT_EQ(in_set("mpi://SELF", comm), Ints{me()});
    EXPECT_EQ(in_set("mpi://OTHER", comm), Ints{});
    EXPECT_EQ(in_set("mpi://WORLD", MPI_COMM_WORLD), Ints{});
  }
  MPI_Session_finalize(&session);
}

}  // namespace
}  // namespace farside::test
