// MPI_T in a running job: the settings as control variables, the counters as performance variables.
#include <set>

#include "tests/mpi/suite.hpp"

namespace farside::test {
namespace {

using Value = unsigned long long;

struct Row {
  std::string name;
  std::string kind;
};

const Row kSettings[] = {
#define SETTING(name, kind, ...) {#name, #kind},
#include "base/settings.def"
#undef SETTING
};

const Row kCounters[] = {
    {"eager_sends", "total"},         {"rendezvous_sends", "total"}, {"posted_receives", "level"},
    {"unexpected_messages", "level"}, {"unexpected_bytes", "level"},
#define COUNTER(name, kind, ...) {#name, #kind},
#include "base/counters.def"
#undef COUNTER
};

MPI_Datatype type_for(const std::string& kind) {
  if (kind.ends_with("Size")) return MPI_UNSIGNED_LONG_LONG;
  if (kind == "Count") return MPI_UNSIGNED;
  return kind == "Flag" || kind == "Atomics" ? MPI_INT : MPI_CHAR;
}

int class_for(const std::string& kind) {
  return kind == "total" ? MPI_T_PVAR_CLASS_COUNTER : MPI_T_PVAR_CLASS_LEVEL;
}

// MPI_T has no error handlers, so each result needs a look.
#define EXPECT_OK(call) EXPECT_EQ(call, MPI_SUCCESS)

class Tools : public testing::Test {
 protected:
  Tools() {
    ask(MPI_T_init_thread, MPI_THREAD_SINGLE);
    session = ask(MPI_T_pvar_session_create);
  }
  ~Tools() override {
    for (MPI_T_cvar_handle& handle : controls) EXPECT_OK(MPI_T_cvar_handle_free(&handle));
    EXPECT_OK(MPI_T_pvar_session_free(&session));
    EXPECT_OK(MPI_T_finalize());
  }

  MPI_T_cvar_handle control(const std::string& name) {
    MPI_T_cvar_handle& handle = controls.emplace_back();
    EXPECT_GE(
        ask(MPI_T_cvar_handle_alloc, ask(MPI_T_cvar_get_index, name.c_str()), nullptr, &handle), 1);
    return handle;
  }
  Value size_setting(const std::string& name) {
    Value value = 77;
    EXPECT_OK(MPI_T_cvar_read(control(name), &value));
    return value;
  }
  MPI_T_pvar_handle counter(const std::string& name, const std::string& kind) {
    MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
    const int index = ask(MPI_T_pvar_get_index, name.c_str(), class_for(kind));
    EXPECT_EQ(ask(MPI_T_pvar_handle_alloc, session, index, nullptr, &handle), 1);
    return handle;
  }
  Value read(MPI_T_pvar_handle handle) {
    Value value = 77;
    EXPECT_OK(MPI_T_pvar_read(session, handle, &value));
    return value;
  }

  MPI_T_pvar_session session;
  std::vector<MPI_T_cvar_handle> controls;
};

void pass_on(const void* source, int bytes) {
  Bytes room(bytes);
  MPI_Sendrecv(source, bytes, MPI_BYTE, next(), 0, room.data(), bytes, MPI_BYTE, previous(), 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  EXPECT_TRUE(same_bytes(room.data(), noise(previous()), bytes));
}

TEST_F(Tools, EverySettingIsAControlVariable) {
  EXPECT_EQ(ask(MPI_T_cvar_get_num), static_cast<int>(std::size(kSettings)));
  for (const auto& [name, kind] : kSettings) {
    SCOPED_TRACE(name);
    char found[100];
    int length = sizeof found, help_length = 0, verbosity, bind, scope;
    MPI_Datatype type;
    MPI_T_enum names;
    EXPECT_OK(MPI_T_cvar_get_info(ask(MPI_T_cvar_get_index, name.c_str()), found, &length,
                                  &verbosity, &type, &names, nullptr, &help_length, &bind, &scope));
    EXPECT_EQ(found, name);
    EXPECT_EQ(length, static_cast<int>(name.size()) + 1);
    EXPECT_GT(help_length, 1);
    EXPECT_EQ(type, type_for(kind));
    EXPECT_EQ(bind, MPI_T_BIND_NO_OBJECT);
    if (kind != "Atomics") continue;

    std::set<std::string> choices;
    int count = 0, value = 0;
    EXPECT_OK(MPI_T_enum_get_info(names, &count, found, &(length = sizeof found)));
    for (int item = 0; item < count; ++item) {
      EXPECT_OK(MPI_T_enum_get_item(names, item, &value, found, &(length = sizeof found)));
      choices.insert(found);
    }
    EXPECT_EQ(choices, (std::set<std::string>{"auto", "cpu", "nic"}));
  }
}

TEST_F(Tools, OnlyTheCachesSettingsCanChangeInARunningJob) {
  const std::set<std::string> changeable{"mpool_rdma_rcache_size_limit",
                                         "mpool_rdma_rcache_region_limit", "leave_pinned"};
  for (const Row& setting : kSettings) {
    MPI_T_cvar_handle handle = control(setting.name);
    Value room[1024] = {};
    EXPECT_OK(MPI_T_cvar_read(handle, room));
    EXPECT_EQ(MPI_T_cvar_write(handle, room),
              changeable.contains(setting.name) ? int{MPI_SUCCESS} : MPI_T_ERR_CVAR_SET_NOT_NOW)
        << setting.name;
  }
  const Value before = size_setting("mpool_rdma_rcache_size_limit");
  for (const Value limit : {Value{5} << 32, before}) {
    EXPECT_OK(MPI_T_cvar_write(control("mpool_rdma_rcache_size_limit"), &limit));
    EXPECT_EQ(size_setting("mpool_rdma_rcache_size_limit"), limit);
  }
}

TEST_F(Tools, EveryCounterIsAPerformanceVariable) {
  for (const auto& [name, kind] : kCounters) {
    SCOPED_TRACE(name);
    const bool level = kind == "level";
    char found[100];
    int length = sizeof found, help_length = 0, verbosity, of_class, bind, read_only, continuous;
    MPI_Datatype type;
    MPI_T_enum names;
    const int index = ask(MPI_T_pvar_get_index, name.c_str(), class_for(kind));
    const int atomic = ask(MPI_T_pvar_get_info, index, found, &length, &verbosity, &of_class, &type,
                           &names, nullptr, &help_length, &bind, &read_only, &continuous);
    EXPECT_EQ(found, name);
    EXPECT_EQ(type, MPI_UNSIGNED_LONG_LONG);
    EXPECT_EQ((Ints{of_class, read_only, continuous}), (Ints{class_for(kind), level, level}));
    EXPECT_TRUE(level || atomic);

    MPI_T_pvar_handle handle = counter(name, kind);
    const int change = level ? int{MPI_T_ERR_PVAR_NO_WRITE} : MPI_SUCCESS;
    const int run = level ? int{MPI_T_ERR_PVAR_NO_STARTSTOP} : MPI_SUCCESS;
    const Value written = 9;
    EXPECT_EQ(MPI_T_pvar_start(session, handle), run);
    EXPECT_EQ(MPI_T_pvar_stop(session, handle), run);
    EXPECT_EQ(MPI_T_pvar_reset(session, handle), change);
    EXPECT_EQ(MPI_T_pvar_write(session, handle, &written), change);
    EXPECT_TRUE(level || read(handle) == written);
    EXPECT_OK(MPI_T_pvar_handle_free(session, &handle));
    EXPECT_EQ(handle, MPI_T_PVAR_HANDLE_NULL);
  }
}

TEST_F(Tools, CategoriesHoldEveryVariable) {
  std::set<int> settings, counters;
  for (int category = 0; category < ask(MPI_T_category_get_num); ++category) {
    char name[100];
    int length = sizeof name, help_length = 0, cvars = 0, pvars = 0;
    ask(MPI_T_category_get_info, category, name, &length, nullptr, &help_length, &cvars, &pvars);
    EXPECT_EQ(ask(MPI_T_category_get_index, name), category);
    Ints indices(cvars + pvars + 1);
    EXPECT_OK(MPI_T_category_get_cvars(category, cvars, &indices[0]));
    EXPECT_OK(MPI_T_category_get_pvars(category, pvars, &indices[cvars]));
    settings.insert(&indices[0], &indices[cvars]);
    counters.insert(&indices[cvars], &indices[cvars + pvars]);
  }
  EXPECT_EQ(Ints(settings.begin(), settings.end()), sequence(0, ask(MPI_T_cvar_get_num)));
  EXPECT_EQ(Ints(counters.begin(), counters.end()), sequence(0, ask(MPI_T_pvar_get_num)));
}

TEST_F(Tools, WrongNamesIndicesAndHandlesAreRefused) {
  int number = 0;
  Value value = 0;
  MPI_T_cvar_handle handle;
  EXPECT_EQ(MPI_T_cvar_get_index("no_such_setting", &number), MPI_T_ERR_INVALID_NAME);
  EXPECT_EQ(MPI_T_pvar_get_index("eager_sends", MPI_T_PVAR_CLASS_TIMER, &number),
            MPI_T_ERR_INVALID_NAME);
  EXPECT_EQ(MPI_T_cvar_handle_alloc(ask(MPI_T_cvar_get_num), nullptr, &handle, &number),
            MPI_T_ERR_INVALID_INDEX);
  EXPECT_EQ(MPI_T_cvar_read(MPI_T_CVAR_HANDLE_NULL, &value), MPI_T_ERR_INVALID_HANDLE);
  EXPECT_EQ(MPI_T_pvar_read(session, MPI_T_PVAR_HANDLE_NULL, &value), MPI_T_ERR_INVALID_HANDLE);
  EXPECT_EQ(MPI_T_pvar_start(MPI_T_PVAR_SESSION_NULL, MPI_T_PVAR_ALL_HANDLES),
            MPI_T_ERR_INVALID_SESSION);
}

TEST_F(Tools, ATotalCountsOnlyWhileItsOwnHandleIsStarted) {
  if (ranks() == 1) GTEST_SKIP() << "a send to oneself needs neither protocol";
  MPI_T_pvar_handle eager = counter("eager_sends", "total"), twin = counter("eager_sends", "total");
  MPI_T_pvar_handle rendezvous = counter("rendezvous_sends", "total");
  pass_on(noise(me()), 8);
  EXPECT_EQ(read(eager), 0U);
  EXPECT_OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
  for (const int bytes : {8, 8, 1 << 20}) pass_on(noise(me()), bytes);
  EXPECT_EQ(read(rendezvous), 1U);

  Value taken = 0;
  EXPECT_OK(MPI_T_pvar_readreset(session, eager, &taken));
  EXPECT_EQ(taken, 2U);
  EXPECT_OK(MPI_T_pvar_stop(session, twin));
  pass_on(noise(me()), 8);
  EXPECT_EQ(read(eager), 1U);
  EXPECT_EQ(read(twin), 2U);
  EXPECT_OK(MPI_T_pvar_reset(session, twin));
  EXPECT_EQ(read(twin), 0U);
}

// It runs with max_eager_size=100.
using MaxEagerSize = Tools;

TEST_F(MaxEagerSize, OneByteMoreWaitsForItsReceive) {
  MPI_T_pvar_handle eager = counter("eager_sends", "total");
  MPI_T_pvar_handle rendezvous = counter("rendezvous_sends", "total");
  EXPECT_OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
  for (const int bytes : {0, 100, 101}) pass_on(noise(me()), bytes);
  EXPECT_EQ(read(eager), 2U);
  EXPECT_EQ(read(rendezvous), 1U);
}

// Rank 0 sends to itself and holds the others back, so that no other message is in its queues.
TEST_F(Tools, LevelsFollowTheQueues) {
  if (me() != 0) {
    MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return;
  }
  MPI_T_pvar_handle posted = counter("posted_receives", "level");
  MPI_T_pvar_handle unexpected = counter("unexpected_messages", "level");
  int in = 0, later = 0, out = 0;
  Requests requests{ask(MPI_Irecv, &later, 1, MPI_INT, 0, 1, MPI_COMM_SELF),
                    ask(MPI_Isend, &out, 1, MPI_INT, 0, 2, MPI_COMM_SELF)};
  MPI_Probe(0, 2, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  EXPECT_EQ(read(posted), 1U);
  EXPECT_EQ(read(unexpected), 1U);
  MPI_Recv(&in, 1, MPI_INT, 0, 2, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  MPI_Send(&out, 1, MPI_INT, 0, 1, MPI_COMM_SELF);
  wait_all(requests);
  EXPECT_EQ(read(posted) + read(unexpected) + read(counter("unexpected_bytes", "level")), 0U);
  for (int rank = 1; rank < ranks(); ++rank) MPI_Send(nullptr, 0, MPI_INT, rank, 0, MPI_COMM_WORLD);
}

using UnexpectedLimit = Tools;

// It needs a small limit, such as 64k.
TEST_F(UnexpectedLimit, AFloodFromEveryRankStaysWithinItAndStillArrives) {
  constexpr int kBytes = 2000, kHeaderBytes = 128;
  const Value limit = size_setting("unexpected_limit");
  ASSERT_LE(limit, kMiB);
  const int count = static_cast<int>(4 * limit / kBytes) + 1;
  Requests sends;
  for (int tag = 0; tag < count; ++tag) {
    sends.push_back(ask(MPI_Isend, noise(me(), tag), kBytes, MPI_BYTE, 0, tag, MPI_COMM_WORLD));
  }
  if (me() == 0) {
    for (int rank = 0; rank < ranks(); ++rank) ask(MPI_Probe, rank, count - 1, MPI_COMM_WORLD);
    const Value held = read(counter("unexpected_bytes", "level"));
    EXPECT_GT(held, 0U);
    EXPECT_LE(held, limit + static_cast<Value>(kHeaderBytes * count * ranks()));
    Bytes room(kBytes);
    for (int tag = count - 1; tag >= 0; --tag) {
      for (int rank = 0; rank < ranks(); ++rank) {
        ask(MPI_Recv, room.data(), kBytes, MPI_BYTE, rank, tag, MPI_COMM_WORLD);
        EXPECT_TRUE(same_bytes(room.data(), noise(rank, tag), kBytes));
      }
    }
  }
  wait_all(sends);
}

using RdmaCache = Tools;

// It needs two ranks and an RDMA network between them.
TEST_F(RdmaCache, LoweringTheLimitEvicts) {
  const Bytes from_malloc(noise(me()), noise(me()) + kMiB);
  MPI_T_pvar_handle bytes = counter("rcache_bytes", "level");
  MPI_T_pvar_handle evictions = counter("rcache_evictions", "total");
  pass_on(from_malloc.data(), kMiB);
  barrier();
  const Value before = size_setting("mpool_rdma_rcache_size_limit"), lowered = 128 * kKiB;
  ASSERT_GT(read(bytes), lowered);

  EXPECT_OK(MPI_T_pvar_start(session, evictions));
  EXPECT_OK(MPI_T_cvar_write(control("mpool_rdma_rcache_size_limit"), &lowered));
  EXPECT_LE(read(bytes), lowered);
  EXPECT_GE(read(evictions), 1U);
  pass_on(from_malloc.data(), kMiB);
  EXPECT_LE(read(bytes), lowered);
  EXPECT_OK(MPI_T_cvar_write(control("mpool_rdma_rcache_size_limit"), &before));
}

}  // namespace
}  // namespace farside::test
