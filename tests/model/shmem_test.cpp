// Random programs in OpenSHMEM, on the heap and on global variables.
#include <shmem.h>

#include <array>

#include "tests/model/program.hpp"

namespace farside::test::model {
namespace {

struct Symmetric {
  Word words[kWords];
  Word signals[kMostSteps];
  long lock;
};
Symmetric globals[kMostThreads];

class ShmemInterpreter : public Interpreter {
 public:
  ShmemInterpreter(int seed, int thread)
      : heap_(static_cast<Symmetric*>(shmem_calloc(1, sizeof(Symmetric)))),
        data_(seed % 2 == 0 ? *heap_ : globals[thread]),
        all_(split(SHMEM_TEAM_WORLD, {0, 1, shmem_n_pes()})) {}

  ~ShmemInterpreter() override {
    shmem_team_destroy(all_);
    shmem_free(heap_);
  }

  Word* memory() override { return data_.words; }
  /// Each word takes a call, and on a network a round trip.
  int longest_update() const override { return 2; }

  void run(const Round& round) override {
    // The threads share the default context.
    context_ = SHMEM_CTX_DEFAULT;
    if (round.variant % 3 != 0) {
      ASSERT_EQ(shmem_ctx_create(round.variant % 3 == 1 ? SHMEM_CTX_PRIVATE : 0, &context_), 0);
    }
    const shmem_team_t teams[] = {all_, split(all_, round.teams[1]), split(all_, round.teams[2])};
    for (Word& signal : data_.signals) signal = 0;
    shmem_team_sync(all_);

    Word* signal = data_.signals;
    for (const Step& step : round.steps) {
      if (step.is_collective()) {
        if (teams[step.team] != SHMEM_TEAM_INVALID) collective(step, teams[step.team]);
      } else if (step.kind == Kind::message) {
        message(step, signal++);
      } else if (step.origin == me_) {
        one_sided(step);
      }
    }

    shmem_ctx_quiet(context_);
    shmem_team_sync(all_);
    if (context_ != SHMEM_CTX_DEFAULT) shmem_ctx_destroy(context_);
    shmem_team_destroy(teams[1]);
    shmem_team_destroy(teams[2]);
  }

 private:
  shmem_team_t split(shmem_team_t parent, const Team& members) const {
    shmem_team_t team = SHMEM_TEAM_INVALID;
    EXPECT_EQ(shmem_team_split_strided(parent, members.start, members.stride, members.size, nullptr,
                                       0, &team),
              0);
    EXPECT_EQ(shmem_team_my_pe(team), members.index_of(me_));
    return team;
  }

  void one_sided(const Step& step) {
    Word *source = memory() + step.source, *dest = memory() + step.dest;
    Word* result = memory() + step.result;
    const int pe = step.target, count = step.count;
    const bool as_value = count == 1 && step.variant % 2 == 0;
    switch (step.kind) {
      case Kind::put:
        if (as_value) return shmem_ctx_uint64_p(context_, dest, *source, pe);
        if (step.stride > 1) {
          return shmem_ctx_uint64_iput(context_, dest, source, step.stride, 1, count, pe);
        }
        return (step.blocking ? shmem_ctx_uint64_put : shmem_ctx_uint64_put_nbi)(context_, dest,
                                                                                 source, count, pe);
      case Kind::get:
        if (as_value) {
          *dest = shmem_ctx_uint64_g(context_, source, pe);
        } else if (step.stride > 1) {
          shmem_ctx_uint64_iget(context_, dest, source, 1, step.stride, count, pe);
        } else {
          (step.blocking ? shmem_ctx_uint64_get : shmem_ctx_uint64_get_nbi)(context_, dest, source,
                                                                            count, pe);
        }
        return;
      case Kind::update: {
        const std::array updates{shmem_ctx_uint64_atomic_add, shmem_ctx_uint64_atomic_xor,
                                 shmem_ctx_uint64_atomic_or};
        for (int i = 0; i < count; ++i) {
          updates[static_cast<int>(step.op)](context_, dest + i, source[i], pe);
        }
        return;
      }
      case Kind::fetch_add:
        if (!step.blocking) {
          return shmem_ctx_uint64_atomic_fetch_add_nbi(context_, result, dest, *source, pe);
        }
        *result = shmem_ctx_uint64_atomic_fetch_add(context_, dest, *source, pe);
        return;
      case Kind::swap:
        if (!step.blocking) {
          return shmem_ctx_uint64_atomic_swap_nbi(context_, result, dest, *source, pe);
        }
        *result = shmem_ctx_uint64_atomic_swap(context_, dest, *source, pe);
        return;
      case Kind::compare_swap:
        if (!step.blocking) {
          return shmem_ctx_uint64_atomic_compare_swap_nbi(context_, result, dest, step.compare,
                                                          *source, pe);
        }
        *result = shmem_ctx_uint64_atomic_compare_swap(context_, dest, step.compare, *source, pe);
        return;
      case Kind::locked_add:
        shmem_set_lock(&data_.lock);
        shmem_uint64_p(dest, shmem_uint64_g(dest, pe) + *source, pe);
        return shmem_clear_lock(&data_.lock);
      case Kind::fence: return shmem_ctx_fence(context_);
      default: return shmem_ctx_quiet(context_);
    }
  }

  void message(const Step& step, Word* signal) {
    if (step.origin == me_) {
      (step.blocking ? shmem_ctx_uint64_put_signal : shmem_ctx_uint64_put_signal_nbi)(
          context_, memory() + step.dest, memory() + step.source, step.count, signal, 1,
          step.variant % 2 == 0 ? SHMEM_SIGNAL_SET : SHMEM_SIGNAL_ADD, step.target);
    }
    if (step.target == me_ && step.blocking) {
      EXPECT_EQ(shmem_signal_wait_until(signal, SHMEM_CMP_NE, 0), 1U);
    }
  }

  void collective(const Step& step, shmem_team_t team) {
    Word *source = memory() + step.source, *dest = memory() + step.dest;
    if (step.kind == Kind::broadcast) {
      EXPECT_EQ(shmem_uint64_broadcast(team, dest, source, step.count, step.root), 0);
      return;
    }
    const std::array reductions{shmem_uint64_sum_reduce, shmem_uint64_xor_reduce,
                                shmem_uint64_or_reduce};
    auto call = reductions[static_cast<int>(step.op)];
    if (step.kind == Kind::scan) call = shmem_uint64_sum_inscan;
    if (step.kind == Kind::alltoall) call = shmem_uint64_alltoall;
    if (step.kind == Kind::allgather) {
      call = step.variant % 2 == 0 ? shmem_uint64_fcollect : shmem_uint64_collect;
    }
    EXPECT_EQ(call(team, dest, source, step.count), 0);
  }

  const int me_ = shmem_my_pe();
  Symmetric* heap_;
  Symmetric& data_;
  shmem_team_t all_;
  shmem_ctx_t context_ = SHMEM_CTX_DEFAULT;
};

using RandomPrograms = testing::TestWithParam<int>;
INSTANTIATE_TEST_SUITE_P(, RandomPrograms, testing::ValuesIn(seeds()));

TEST_P(RandomPrograms, LeaveTheMemoryOfTheModel) {
  expect_as_modelled(GetParam(), shmem_my_pe(), shmem_n_pes(),
                     [](int seed, int thread) -> std::unique_ptr<Interpreter> {
                       return std::make_unique<ShmemInterpreter>(seed, thread);
                     });
}

}  // namespace
}  // namespace farside::test::model

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  int provided = SHMEM_THREAD_SINGLE;
  shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
  const int status =
      farside::test::run_tests_as_job({shmem_my_pe(), shmem_n_pes(), shmem_barrier_all});
  shmem_finalize();
  return status;
}
