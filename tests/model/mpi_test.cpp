// Random programs in MPI, on allocated, private and dynamic windows.
#include <algorithm>
#include <set>

#include "tests/model/program.hpp"
#include "tests/mpi/suite.hpp"

namespace farside::test::model {
namespace {

constexpr MPI_Aint kBytes = kWords * sizeof(Word);
const MPI_Datatype kWord = MPI_UINT64_T;

MPI_Op op_of(const Step& step) {
  return step.op == Operator::sum ? MPI_SUM : step.op == Operator::bit_xor ? MPI_BXOR : MPI_BOR;
}

class MpiInterpreter : public Interpreter {
 public:
  explicit MpiInterpreter(int flavor) : bases_(ranks()) {
    if (flavor == 0) {
      MPI_Win_allocate(kBytes, 1, MPI_INFO_NULL, all_, &words_, &window_);
    } else if (flavor == 1) {
      MPI_Win_create(words_, kBytes, 1, MPI_INFO_NULL, all_, &window_);
    } else {
      MPI_Win_create_dynamic(MPI_INFO_NULL, all_, &window_);
      MPI_Win_attach(window_, words_, kBytes);
      const MPI_Aint base = ask(MPI_Get_address, words_);
      MPI_Allgather(&base, 1, MPI_AINT, bases_.data(), 1, MPI_AINT, all_);
    }
  }

  ~MpiInterpreter() override { MPI_Win_free(&window_); }

  Word* memory() override { return words_; }
  int longest_update() const override { return kLongestUpdate; }

  void run(const Round& round) override {
    MPI_Comm comms[] = {all_, split(round.teams[1]), split(round.teams[2])};
    epoch_ = round.epoch;
    MPI_Barrier(all_);
    open_epoch(round);

    int number = 0;
    for (const Step& step : round.steps) {
      if (step.is_collective()) {
        if (comms[step.team] != MPI_COMM_NULL) collective(step, comms[step.team]);
      } else if (step.kind == Kind::message) {
        message(step, ++number);
      } else if (step.origin != me_) {
        continue;
      } else if (step.is_one_sided()) {
        one_sided(step);
      } else if (epoch_ == Epoch::lock_all) {
        MPI_Win_flush_all(window_);
      }
    }

    if (round.variant % 2 == 0) wait_all(requests_);
    close_epoch();
    wait_all(requests_);
    requests_.clear();
    MPI_Barrier(all_);
    for (MPI_Comm comm : {comms[1], comms[2]}) {
      if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
    }
  }

 private:
  MPI_Comm split(const Team& members) const {
    const int index = members.index_of(me_);
    return ask(MPI_Comm_split, all_, index < 0 ? MPI_UNDEFINED : 0, index);
  }

  MPI_Group group_of(const std::set<int>& members) const {
    const Ints listed(members.begin(), members.end());
    return ask(MPI_Group_incl, everybody_, static_cast<int>(listed.size()), listed.data());
  }

  void open_epoch(const Round& round) {
    if (epoch_ == Epoch::lock_all) MPI_Win_lock_all(0, window_);
    if (epoch_ == Epoch::fence) MPI_Win_fence(MPI_MODE_NOPRECEDE, window_);
    if (epoch_ != Epoch::post_start) return;
    std::set<int> origins, targets;
    for (const Step& step : round.steps) {
      if (step.is_one_sided() && step.target == me_) origins.insert(step.origin);
      if (step.is_one_sided() && step.origin == me_) targets.insert(step.target);
    }
    MPI_Win_post(Group(group_of(origins)), 0, window_);
    MPI_Win_start(Group(group_of(targets)), 0, window_);
  }

  void close_epoch() {
    if (epoch_ == Epoch::lock_all) MPI_Win_unlock_all(window_);
    if (epoch_ == Epoch::fence) MPI_Win_fence(MPI_MODE_NOSUCCEED, window_);
    if (epoch_ != Epoch::post_start) return;
    MPI_Win_complete(window_);
    MPI_Win_wait(window_);
  }

  void one_sided(const Step& step) {
    if (epoch_ == Epoch::lock_each) {
      const bool alone = step.kind == Kind::locked_add || step.variant % 3 == 0;
      MPI_Win_lock(alone ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, step.target, 0, window_);
    }
    MPI_Request request = access(step);
    if (request != MPI_REQUEST_NULL) {
      wait(request);
    } else if (step.blocking) {
      MPI_Win_flush_local(step.target, window_);
    }
    if (epoch_ == Epoch::lock_each) MPI_Win_unlock(step.target, window_);
  }

  /// Returns a request, if the call that it chose has one.
  MPI_Request access(const Step& step) {
    Word *source = words_ + step.source, *result = words_ + step.result;
    const int rank = step.target, count = step.count;
    const MPI_Aint place =
        bases_[rank] + (step.kind == Kind::get ? step.source : step.dest) * MPI_Aint{sizeof(Word)};
    const bool with_request = step.blocking && step.variant % 2 == 0;
    const Datatype strided = committed(ask(MPI_Type_vector, count, 1, step.stride, kWord));
    const int items = step.stride > 1 ? 1 : count;
    const MPI_Datatype type = step.stride > 1 ? MPI_Datatype{strided} : kWord;
    const auto call = [&](auto plain, auto requesting, auto... arguments) {
      if (with_request) return ask(requesting, arguments..., window_);
      plain(arguments..., window_);
      return MPI_REQUEST_NULL;
    };
    switch (step.kind) {
      case Kind::put:
        return call(MPI_Put, MPI_Rput, source, count, kWord, rank, place, items, type);
      case Kind::get:
        return call(MPI_Get, MPI_Rget, words_ + step.dest, count, kWord, rank, place, items, type);
      case Kind::update:
        return call(MPI_Accumulate, MPI_Raccumulate, source, count, kWord, rank, place, count,
                    kWord, op_of(step));
      case Kind::swap:
        return call(MPI_Get_accumulate, MPI_Rget_accumulate, source, 1, kWord, result, 1, kWord,
                    rank, place, 1, kWord, MPI_REPLACE);
      case Kind::fetch_add:
        MPI_Fetch_and_op(source, result, kWord, rank, place, MPI_SUM, window_);
        break;
      case Kind::compare_swap:
        MPI_Compare_and_swap(source, &step.compare, result, kWord, rank, place, window_);
        break;
      default:
        MPI_Get(&locked_value_, 1, kWord, rank, place, 1, kWord, window_);
        MPI_Win_flush(rank, window_);
        locked_value_ += *source;
        MPI_Put(&locked_value_, 1, kWord, rank, place, 1, kWord, window_);
    }
    return MPI_REQUEST_NULL;
  }

  /// Only their order tells most messages apart. One for MPI_ANY_SOURCE has a tag of its own.
  void message(const Step& step, int number) {
    Word *source = words_ + step.source, *dest = words_ + step.dest;
    const unsigned wildcard = step.variant % 3;
    const bool synchronous = step.variant / 3 % 3 == 0, probes = step.variant / 9 % 3 == 0;
    const int tag = wildcard == 0 ? number : 0, count = step.count;
    const int from = wildcard == 0 ? MPI_ANY_SOURCE : step.origin;
    const int wanted = wildcard == 1 ? MPI_ANY_TAG : tag;
    MPI_Request sending = MPI_REQUEST_NULL;
    if (step.origin == me_) {
      if (step.blocking && step.target != me_) {
        (synchronous ? MPI_Ssend : MPI_Send)(source, count, kWord, step.target, tag, all_);
      } else {
        sending =
            ask(synchronous ? MPI_Issend : MPI_Isend, source, count, kWord, step.target, tag, all_);
      }
    }
    if (step.target == me_ && !step.blocking) {
      requests_.push_back(ask(MPI_Irecv, dest, count, kWord, from, wanted, all_));
    } else if (step.target == me_) {
      MPI_Message found = MPI_MESSAGE_NULL;
      if (probes) MPI_Mprobe(from, wanted, all_, &found, MPI_STATUS_IGNORE);
      const MPI_Status status = probes ? ask(MPI_Mrecv, dest, count, kWord, &found)
                                       : ask(MPI_Recv, dest, count, kWord, from, wanted, all_);
      EXPECT_EQ(envelope_of(status), (Envelope{step.origin, tag, count * int{sizeof(Word)}}));
    }
    if (step.blocking) {
      wait(sending);
    } else {
      requests_.push_back(sending);
    }
  }

  void collective(const Step& step, MPI_Comm comm) {
    Word *source = words_ + step.source, *dest = words_ + step.dest;
    const int count = step.count;
    const auto call = [&](auto blocking, auto immediate, auto persistent, auto... arguments) {
      if (!step.blocking) return requests_.push_back(ask(immediate, arguments..., comm));
      if (step.variant % 4 != 0) return static_cast<void>(blocking(arguments..., comm));
      // The second start must do all the work again.
      MPI_Request request = ask(persistent, arguments..., comm, MPI_INFO_NULL);
      for (const bool is_first : {true, false}) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        const bool is_root = step.kind == Kind::broadcast && rank_in(comm) == step.root;
        if (is_first && !is_root) std::fill_n(dest, count, 0);
      }
      MPI_Request_free(&request);
    };
    switch (step.kind) {
      case Kind::broadcast:
        if (rank_in(comm) == step.root) std::copy_n(source, count, dest);
        return call(MPI_Bcast, MPI_Ibcast, MPI_Bcast_init, dest, count, kWord, step.root);
      case Kind::allreduce:
        return call(MPI_Allreduce, MPI_Iallreduce, MPI_Allreduce_init, source, dest, count, kWord,
                    op_of(step));
      case Kind::scan:
        return call(MPI_Scan, MPI_Iscan, MPI_Scan_init, source, dest, count, kWord, op_of(step));
      case Kind::allgather:
        return call(MPI_Allgather, MPI_Iallgather, MPI_Allgather_init, source, count, kWord, dest,
                    count, kWord);
      default:
        return call(MPI_Alltoall, MPI_Ialltoall, MPI_Alltoall_init, source, count, kWord, dest,
                    count, kWord);
    }
  }

  const int me_ = me();
  const Comm all_ = ask(MPI_Comm_dup, MPI_COMM_WORLD);
  const Group everybody_ = ask(MPI_Comm_group, all_);
  std::vector<Word> private_words_ = std::vector<Word>(kWords);
  Word* words_ = private_words_.data();
  std::vector<MPI_Aint> bases_;
  MPI_Win window_ = MPI_WIN_NULL;
  Epoch epoch_{};
  Requests requests_;
  Word locked_value_ = 0;
};

using RandomPrograms = testing::TestWithParam<int>;
INSTANTIATE_TEST_SUITE_P(, RandomPrograms, testing::ValuesIn(seeds()));

TEST_P(RandomPrograms, LeaveTheMemoryOfTheModel) {
  expect_as_modelled(GetParam(), me(), ranks(),
                     [](int seed, int thread) -> std::unique_ptr<Interpreter> {
                       return std::make_unique<MpiInterpreter>((seed / kMostThreads + thread) % 3);
                     });
}

}  // namespace
}  // namespace farside::test::model
