// One-sided communication, on every kind of window.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <functional>

#include "tests/mpi/suite.hpp"

namespace farside::test {
namespace {

using Longs = std::vector<long>;

enum Kind { kOnMalloc, kOnAllocMem, kAllocated, kShared, kDynamic };
constexpr const char* kKindNames[] = {"on_malloc", "on_alloc_mem", "allocated", "shared",
                                      "dynamic"};

enum Epoch { kFence, kPostAndWait, kPostAndTest, kExclusiveLock, kSharedLock, kLockAll };

/// A window of longs that start as zero. Its ranks form a ring, against the order of the world.
class Window : public testing::TestWithParam<Kind> {
 protected:
  static constexpr int kLongs = 40'000;
  static constexpr MPI_Aint kBytes = kLongs * sizeof(long);

  Window() {
    if (kind == kOnMalloc || kind == kDynamic) base = static_cast<long*>(std::malloc(kBytes));
    if (kind == kOnAllocMem) MPI_Alloc_mem(kBytes, MPI_INFO_NULL, &base);
    if (kind == kDynamic) {
      win = ask(MPI_Win_create_dynamic, MPI_INFO_NULL, comm);
      // In two parts, so that long accesses run from one into the other.
      for (long* part : {base, base + kLongs / 2}) MPI_Win_attach(win, part, kBytes / 2);
      const MPI_Aint mine = ask(MPI_Get_address, base);
      MPI_Allgather(&mine, 1, MPI_AINT, starts.data(), 1, MPI_AINT, comm);
    } else {
      const auto allocate = kind == kShared ? MPI_Win_allocate_shared : MPI_Win_allocate;
      win = base ? ask(MPI_Win_create, base, kBytes, sizeof(long), MPI_INFO_NULL, comm)
                 : ask(allocate, kBytes, sizeof(long), MPI_INFO_NULL, comm, &base);
    }
    locally([&] { std::memset(base, 0, kBytes); });
  }

  ~Window() override {
    if (kind == kDynamic) {
      MPI_Barrier(comm);
      for (long* part : {base, base + kLongs / 2}) MPI_Win_detach(win, part);
    }
    MPI_Win_free(&win);
    EXPECT_EQ(win, MPI_WIN_NULL);
    if (kind == kOnMalloc || kind == kDynamic) std::free(base);
    if (kind == kOnAllocMem) MPI_Free_mem(base);
  }

  /// The displacement of a target's long.
  MPI_Aint at(int target, int index) const {
    return kind == kDynamic ? starts[target] + index * static_cast<MPI_Aint>(sizeof(long)) : index;
  }

  /// Collective. Gives `work` this rank's memory while no other rank touches it.
  void locally(const std::function<void()>& work) {
    MPI_Barrier(comm);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
    work();
    MPI_Win_unlock(rank, win);
    MPI_Barrier(comm);
  }

  Longs own(int count) {
    Longs copy;
    locally([&] { copy.assign(base, base + count); });
    return copy;
  }

  /// Collective. `work` may reach the rank to the right.
  void during(Epoch epoch, const std::function<void()>& work) {
    if (epoch == kFence) {
      MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
      work();
      MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    } else if (epoch == kPostAndWait || epoch == kPostAndTest) {
      const Group all = ask(MPI_Win_get_group, win);
      MPI_Win_post(Group(ask(MPI_Group_incl, all, 1, &left)), 0, win);
      MPI_Win_start(Group(ask(MPI_Group_incl, all, 1, &right)), 0, win);
      work();
      MPI_Win_complete(win);
      if (epoch == kPostAndWait) MPI_Win_wait(win);
      while (epoch == kPostAndTest && !ask(MPI_Win_test, win)) dawdle(50);
    } else if (epoch == kLockAll) {
      MPI_Win_lock_all(0, win);
      work();
      MPI_Win_unlock_all(win);
    } else {
      MPI_Win_lock(epoch == kSharedLock ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, right, 0, win);
      work();
      MPI_Win_unlock(right, win);
    }
  }

  void put(int target, int index, const long& value) {
    MPI_Put(&value, 1, MPI_LONG, target, at(target, index), 1, MPI_LONG, win);
    MPI_Win_flush(target, win);
  }
  long get(int target, int index) {
    long value = -1;
    MPI_Get(&value, 1, MPI_LONG, target, at(target, index), 1, MPI_LONG, win);
    MPI_Win_flush_local(target, win);
    return value;
  }
  long fetch_and(MPI_Op op, int target, int index, long operand) {
    long old = -1;
    MPI_Fetch_and_op(&operand, &old, MPI_LONG, target, at(target, index), op, win);
    MPI_Win_flush(target, win);
    return old;
  }
  long compare_and_swap(int target, int index, long expected, long desired) {
    long old = -1;
    MPI_Compare_and_swap(&desired, &expected, &old, MPI_LONG, target, at(target, index), win);
    MPI_Win_flush_all(win);
    return old;
  }

  const Kind kind = GetParam();
  const Comm comm = kind == kShared ? ask(MPI_Comm_split_type, MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED,
                                          -me(), MPI_INFO_NULL)
                                    : ask(MPI_Comm_split, MPI_COMM_WORLD, 0, -me());
  const int rank = rank_in(comm), size = size_of(comm);
  const int right = (rank + 1) % size, left = (rank + size - 1) % size;
  std::vector<MPI_Aint> starts = std::vector<MPI_Aint>(size);
  long* base = nullptr;
  MPI_Win win = MPI_WIN_NULL;
};
INSTANTIATE_TEST_SUITE_P(, Window,
                         testing::Values(kOnMalloc, kOnAllocMem, kAllocated, kShared, kDynamic),
                         [](const auto& each) { return kKindNames[each.param]; });

TEST_P(Window, ItDescribesItself) {
  const auto attribute = [&](int key) {
    void* value = nullptr;
    EXPECT_TRUE(ask(MPI_Win_get_attr, win, key, &value));
    return value;
  };
  constexpr int kFlavours[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_CREATE,
                               MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_SHARED,
                               MPI_WIN_FLAVOR_DYNAMIC};
  EXPECT_EQ(*static_cast<int*>(attribute(MPI_WIN_CREATE_FLAVOR)), kFlavours[kind]);
  EXPECT_EQ(attribute(MPI_WIN_BASE), kind == kDynamic ? MPI_BOTTOM : base);
  EXPECT_EQ(*static_cast<MPI_Aint*>(attribute(MPI_WIN_SIZE)), kind == kDynamic ? 0 : kBytes);
  EXPECT_EQ(*static_cast<int*>(attribute(MPI_WIN_DISP_UNIT)), kind == kDynamic ? 1 : 8);
  EXPECT_EQ(*static_cast<int*>(attribute(MPI_WIN_MODEL)), MPI_WIN_UNIFIED);
  EXPECT_EQ(members(Group(ask(MPI_Win_get_group, win))), members(comm));

  int key = MPI_KEYVAL_INVALID;
  MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, MPI_WIN_NULL_DELETE_FN, &key, nullptr);
  MPI_Win_set_attr(win, key, this);
  EXPECT_EQ(attribute(key), this);
  MPI_Win_free_keyval(&key);
}

TEST_P(Window, EveryKindOfEpochCompletesPutsGetsAndAccumulates) {
  long sum = 0;
  for (const Epoch epoch :
       {kFence, kPostAndWait, kPostAndTest, kExclusiveLock, kSharedLock, kLockAll}) {
    SCOPED_TRACE(testing::Message() << "epoch " << epoch);
    // Long 0 takes the sum. A block to be read follows it, and then one to be written.
    const int count = epoch % 2 == 0 ? 3 : kLongs / 3, bytes = count * sizeof(long);
    std::memcpy(base + 1, noise(rank, epoch), bytes);
    locally([] {});
    Longs got(count);
    const long addend = rank + 1;
    during(epoch, [&] {
      MPI_Get(got.data(), count, MPI_LONG, right, at(right, 1), count, MPI_LONG, win);
      MPI_Put_c(noise(rank, 9), count, MPI_LONG, right, at(right, 1 + count), count, MPI_LONG, win);
      MPI_Accumulate(&addend, 1, MPI_LONG, right, at(right, 0), 1, MPI_LONG, MPI_SUM, win);
      MPI_Put(&addend, 1, MPI_LONG, MPI_PROC_NULL, 0, 1, MPI_LONG, win);
    });
    EXPECT_TRUE(same_bytes(got.data(), noise(right, epoch), bytes));
    // An active target needs no more than the end of its epoch.
    if (epoch >= kExclusiveLock) locally([] {});
    EXPECT_EQ(base[0], sum += left + 1);
    EXPECT_TRUE(same_bytes(base + 1 + count, noise(left, 9), bytes));
    std::memset(base + 1 + count, 0, bytes);
  }
}

TEST_P(Window, DerivedTypesShapeBothEnds) {
  for (const int count : {2, 600}) {
    const Datatype thirds = committed(ask(MPI_Type_vector, count, 1, 3, MPI_LONG));
    const Datatype halves = committed(ask(MPI_Type_vector, count, 1, 2, MPI_LONG));
    Longs source(2 * count), old(count), got(2 * count, -1);
    Longs expected(3 * count), expected_old(count), expected_got(2 * count, -1);
    for (int i = 0; i < count; ++i) {
      source[2 * i] = expected_old[i] = rank + i;
      expected_got[2 * i] = 2 * (rank + i);
      expected[3 * i] = 2 * (left + i);
    }
    during(kLockAll, [&] {
      MPI_Put(source.data(), 1, halves, right, at(right, 0), 1, thirds, win);
      MPI_Win_flush(right, win);
      MPI_Get_accumulate(source.data(), 1, halves, old.data(), count, MPI_LONG, right, at(right, 0),
                         1, thirds, MPI_SUM, win);
      MPI_Win_flush(right, win);
      MPI_Get(got.data(), 1, halves, right, at(right, 0), 1, thirds, win);
    });
    EXPECT_EQ(old, expected_old);
    EXPECT_EQ(got, expected_got);
    EXPECT_EQ(own(3 * count), expected);
  }
}

TEST_P(Window, AccumulatesFromOneOriginApplyInOrder) {
  const struct {
    MPI_Op op;
    long operand, result;
  } steps[] = {{MPI_REPLACE, 6, 6}, {MPI_SUM, -9, -3}, {MPI_PROD, -4, 12}, {MPI_MAX, -1, 12},
               {MPI_MIN, 10, 10},   {MPI_BOR, 5, 15},  {MPI_BAND, 6, 6},   {MPI_BXOR, 3, 5},
               {MPI_NO_OP, 9, 5},   {MPI_LAND, 2, 1},  {MPI_LXOR, 2, 0},   {MPI_LOR, 2, 1}};
  Longs seen(std::size(steps)), expected{0};
  during(kSharedLock, [&] {
    long* old = seen.data();
    for (const auto& step : steps) {
      MPI_Fetch_and_op(&step.operand, old++, MPI_LONG, right, at(right, 0), step.op, win);
      expected.push_back(step.result);
    }
  });
  seen.push_back(own(1)[0]);
  EXPECT_EQ(seen, expected);
}

TEST_P(Window, RequestsCompleteEachOperationLocally) {
  constexpr int kCount = 9000;
  const MPI_Aint start = at(right, 0);
  Longs values(kCount, 5), got(kCount);
  during(kLockAll, [&] {
    wait(ask(MPI_Rput, values.data(), kCount, MPI_LONG, right, start, kCount, MPI_LONG, win));
    values.assign(kCount, 2);
    MPI_Win_flush(right, win);
    wait(ask(MPI_Rget, got.data(), kCount, MPI_LONG, right, start, kCount, MPI_LONG, win));
    EXPECT_EQ(got, Longs(kCount, 5));
    wait(ask(MPI_Raccumulate, values.data(), kCount, MPI_LONG, right, start, kCount, MPI_LONG,
             MPI_PROD, win));
    values.assign(kCount, 1);
    wait(ask(MPI_Rget_accumulate, values.data(), kCount, MPI_LONG, got.data(), kCount, MPI_LONG,
             right, start, kCount, MPI_LONG, MPI_SUM, win));
    EXPECT_EQ(got, Longs(kCount, 10));
  });
  EXPECT_EQ(own(kCount), Longs(kCount, 11));
}

TEST_P(Window, ContendedUpdatesAreAtomicAndLocksExclude) {
  enum { kTicket, kBesideTicket, kWinner, kReal, kShorts, kGuarded };
  constexpr int kRounds = 6;
  const long ones[] = {1, 1};
  const double half = 0.5;
  const short one = 1;
  Longs tickets;
  int wins = 0;
  during(kLockAll, [&] {
    wins = compare_and_swap(0, kWinner, 0, rank + 1) == 0;
    for (int round = 0; round < kRounds; ++round) {
      // An array and a single long reach the same word, perhaps by different means.
      MPI_Accumulate(ones, 2, MPI_LONG, 0, at(0, kTicket), 2, MPI_LONG, MPI_SUM, win);
      MPI_Accumulate(&half, 1, MPI_DOUBLE, 0, at(0, kReal), 1, MPI_DOUBLE, MPI_SUM, win);
      MPI_Accumulate(&one, 1, MPI_SHORT, 0, at(0, kShorts), 1, MPI_SHORT, MPI_SUM, win);
      tickets.push_back(fetch_and(MPI_SUM, 0, kTicket, 1));
    }
  });
  for (int round = 0; round < kRounds; ++round) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    put(0, kGuarded, get(0, kGuarded) + 1);
    MPI_Win_unlock(0, win);
  }
  Longs all(kRounds * size);
  MPI_Allgather(tickets.data(), kRounds, MPI_LONG, all.data(), kRounds, MPI_LONG, comm);
  std::sort(all.begin(), all.end());
  EXPECT_EQ(std::adjacent_find(all.begin(), all.end()), all.end());
  MPI_Allreduce(MPI_IN_PLACE, &wins, 1, MPI_INT, MPI_SUM, comm);
  EXPECT_EQ(wins, 1);

  const Longs words = own(kGuarded + 1);
  const long total = rank == 0 ? kRounds * size : 0;
  const double real = half * total;
  const short shorts[] = {static_cast<short>(total), 0, 0, 0};
  EXPECT_EQ((Longs{words[kTicket], words[kBesideTicket], words[kGuarded]}),
            (Longs{2 * total, total, total}));
  EXPECT_TRUE(same_bytes(&words[kReal], &real, sizeof real));
  EXPECT_TRUE(same_bytes(&words[kShorts], shorts, sizeof shorts));
}

TEST_P(Window, APassiveTargetNeedsNoCallOfItsOwn) {
  enum { kAway, kDone, kWord };
  if (size == 1) GTEST_SKIP();
  if (rank == 0) {
    std::atomic_ref(base[kAway]).store(1);
    while (std::atomic_ref(base[kDone]) == 0) dawdle(50);
  } else if (right == 0) {
    during(kSharedLock, [&] {
      while (get(0, kAway) == 0) dawdle(50);
    });
    during(kExclusiveLock, [&] {
      put(0, kWord, 3);
      EXPECT_EQ(fetch_and(MPI_PROD, 0, kWord, 5), 3);
      EXPECT_EQ(compare_and_swap(0, kWord, 15, 20), 15);
    });
    during(kExclusiveLock, [&] { put(0, kDone, 1); });
  }
  EXPECT_EQ(own(kWord + 1)[kWord], rank == 0 ? 20 : 0);
}

TEST_P(Window, MistakesGoToItsHandler) {
  const NotedErrors errors(win);
  const long word = 0;
  const auto put_to = [&](int target, int count) {
    return errors.raised(MPI_Put(&word, count, MPI_LONG, target, at(0, 0), count, MPI_LONG, win));
  };
  const auto fetch_from = [&](int target, MPI_Aint displacement) {
    long old = 0;
    return errors.raised(
        MPI_Fetch_and_op(&word, &old, MPI_LONG, target, displacement, MPI_SUM, win));
  };
  EXPECT_EQ(put_to(0, 1), MPI_ERR_RMA_SYNC);
  EXPECT_EQ(fetch_from(0, at(0, 0)), MPI_ERR_RMA_SYNC);
  EXPECT_EQ(errors.raised(MPI_Win_unlock(0, win)), MPI_ERR_RMA_SYNC);
  EXPECT_EQ(errors.raised(MPI_Win_lock(77, 0, 0, win)), MPI_ERR_LOCKTYPE);
  during(kLockAll, [&] {
    EXPECT_EQ(put_to(size, 1), MPI_ERR_RANK);
    EXPECT_EQ(put_to(0, -1), MPI_ERR_COUNT);
    EXPECT_EQ(fetch_from(size, 0), MPI_ERR_RANK);
    EXPECT_EQ(fetch_from(-77, 0), MPI_ERR_RANK);
    if (kind == kDynamic) return;  // Only the target knows what is attached.
    EXPECT_EQ(fetch_from(rank, -1), MPI_ERR_DISP);
    EXPECT_EQ(fetch_from(rank, kLongs), MPI_ERR_RMA_RANGE);
    EXPECT_EQ(fetch_from(rank, MPI_Aint{1} << 61), MPI_ERR_COUNT);
  });
}

TEST(SharedWindow, RanksLoadWhatOthersStoreInOneRunOfMemory) {
  const Comm node =
      ask(MPI_Comm_split_type, MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);
  const int rank = rank_in(node);
  int* mine = nullptr;
  MPI_Win win = ask(MPI_Win_allocate_shared, (rank + 1) * sizeof(int), sizeof(int), MPI_INFO_NULL,
                    node, &mine);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
  std::fill_n(mine, rank + 1, rank + 10);
  MPI_Win_sync(win);
  MPI_Barrier(node);
  MPI_Win_sync(win);
  int* expected = mine - rank * (rank + 1) / 2;
  for (int peer = 0; peer < size_of(node); expected += ++peer) {
    MPI_Aint bytes = 0;
    int unit = 0, *theirs = nullptr;
    MPI_Win_shared_query(win, peer, &bytes, &unit, &theirs);
    ASSERT_EQ(theirs, expected);
    EXPECT_EQ(Ints(theirs, theirs + bytes / unit), Ints(peer + 1, peer + 10));
  }
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
}

TEST(UnevenWindow, OneRankExposesItsStackAndTheOthersNothing) {
  int slots[64] = {};
  const int mine = me();
  const bool exposes = me() == last();
  MPI_Win win = ask(MPI_Win_create_c, exposes ? slots : nullptr, exposes ? sizeof slots : 0,
                    exposes ? sizeof(int) : 1, MPI_INFO_NULL, MPI_COMM_WORLD);
  MPI_Win_fence(0, win);
  MPI_Put(&mine, 1, MPI_INT, last(), me(), 1, MPI_INT, win);
  MPI_Win_fence(0, win);
  EXPECT_EQ(Ints(slots, slots + ranks()), exposes ? sequence(0, ranks()) : Ints(ranks()));
  MPI_Win_free(&win);
}

}  // namespace
}  // namespace farside::test
