// The members first tell each other the sizes. So each can check its target before a byte arrives.
#include "shmem/exchanges.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/diagnostics.hpp"

namespace farside::shmem {
namespace {

using Sizes = std::vector<std::size_t>;

/// Saturates, as `bytes_of` does.
std::size_t sum_of(std::size_t left, std::size_t right) {
  return left + std::min(right, SIZE_MAX - left);
}

/// A buffer with a block for each member, anywhere in it.
struct Blocks {
  const char* argument;
  const void* base;
  Sizes offsets;
  Sizes sizes;

  /// The offset of an empty block means nothing.
  Payload operator[](int rank) const {
    const auto index = static_cast<std::size_t>(rank);
    if (sizes[index] == 0) return {};
    return {static_cast<const std::byte*>(base) + offsets[index], sizes[index]};
  }

  /// From the base to the end of the furthest block.
  std::size_t extent() const {
    std::size_t end = 0;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (sizes[i] > 0) end = std::max(end, sum_of(offsets[i], sizes[i]));
    }
    return end;
  }

  /// The ranks whose blocks are not empty, by offset.
  Sizes in_order() const {
    Sizes ranks;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (sizes[i] > 0) ranks.push_back(i);
    }
    std::ranges::sort(ranks, {}, [&](std::size_t i) { return std::pair(offsets[i], i); });
    return ranks;
  }
};

class UnevenExchange {
 public:
  UnevenExchange(Routine routine, Group& group, const Outgoing& outgoing)
      : routine_(routine),
        group_(group),
        sent_{"source", outgoing.source, read("s_offsets", outgoing.offsets),
              read("s_sizes", outgoing.sizes)} {}

  /// A copy, since a program may give one array as an input and as the output.
  Sizes read(const char* argument, const std::size_t* entries) const {
    require_given(argument, entries);
    Sizes copy(entries, entries + group_.size());
    note(entries, copy.size() * sizeof *entries, Access::read);
    return copy;
  }

  void write(const char* argument, std::size_t* entries, const Sizes& values) const {
    require_given(argument, entries);
    note(entries, values.size() * sizeof *entries, Access::write);
    std::ranges::copy(values, entries);
  }

  /// `place` is told how much comes from each member, and says where in `target` it goes.
  Sizes run(Kind kind, void* target, FunctionRef<Sizes(const Sizes& sizes)> place) const {
    require_inside(sent_, Access::read);
    note(sent_, Access::read);
    Blocks received{"target", target, {}, Sizes(sent_.sizes.size())};
    abandon_call_if_cut_off();
    {
      const BlockingCall meeting(group_, call_of(kind, routine_));
      meeting->run(&Group::all_to_all, received.sizes.data(), sent_.sizes.data(),
                   Exchange{sizeof(std::size_t), 1});
      received.offsets = place(received.sizes);
      require_inside(received, Access::write);
      require_apart(received);
      meeting->run([&](Schedule& schedule) {
        algorithms::exchange_pairwise(
            group_.everyone(schedule), [&](int rank) { return received[rank]; },
            [&](int rank) { return sent_[rank]; });
        const Payload own = sent_[group_.rank()];
        schedule.copy(received[group_.rank()].first(), own.first(), own.size());
      });
    }
    note(received, Access::write);
    return std::move(received.sizes);
  }

 private:
  void require_given(const char* argument, const void* entries) const {
    if (!entries)
      fatal(routine_, "%s is null.\nPass an address. It need not be symmetric.", argument);
  }

  void require_inside(const Blocks& blocks, Access access) const {
    const std::size_t bytes = blocks.extent();
    const Job& job = require_local(routine_, blocks.argument, blocks.base, bytes, access);
    if (bytes > 0) require_common(job, routine_, blocks.argument, blocks.base, group_.pes());
  }

  /// No block may land on another, or on one that is still to be sent.
  void require_apart(const Blocks& received) const {
    if (library(routine_).job().settings().check == CheckLevel::off) return;
    const Sizes ranks = received.in_order();
    for (std::size_t i = 1; i < ranks.size(); ++i) {
      const std::size_t lower = ranks[i - 1];
      const std::size_t upper = ranks[i];
      if (received.offsets[lower] + received.sizes[lower] <= received.offsets[upper]) continue;
      fatal(routine_,
            "PE %d sends %zu bytes to t_offsets[%zu], which is %zu, and they would overwrite those "
            "of PE %d at t_offsets[%zu], which is %zu.\nSpace t_offsets by the most that a PE may "
            "send, or use the _packed routine.",
            group_.pes()[static_cast<int>(lower)], received.sizes[lower], lower,
            received.offsets[lower], group_.pes()[static_cast<int>(upper)], upper,
            received.offsets[upper]);
    }

    const auto block_of = [&](std::size_t rank) { return received[static_cast<int>(rank)]; };
    const auto end_of = [&](std::size_t i) { return block_of(i).first() + block_of(i).size(); };
    for (int rank = 0; rank < group_.size(); ++rank) {
      const Payload sent = sent_[rank];
      const auto next = std::ranges::upper_bound(ranks, sent.first(), {}, end_of);
      if (next == ranks.end()) continue;
      const Payload landing = block_of(*next);
      if (rank == group_.rank() && std::cmp_equal(*next, rank) && landing.first() == sent.first()) {
        continue;
      }
      require_no_overlap(routine_, landing.first(), landing.size(), sent.first(), sent.size());
    }
  }

  void note(const void* memory, std::size_t bytes, Access access) const {
    if (races::is_on()) note_used(routine_, memory, bytes, access);
  }

  /// What lies between the blocks is free for other use.
  void note(const Blocks& blocks, Access access) const {
    for (int rank = 0; races::is_on() && rank < group_.size(); ++rank) {
      note(blocks[rank].first(), blocks[rank].size(), access);
    }
  }

  Routine routine_;
  Group& group_;
  Blocks sent_;
};

}  // namespace

void alltoallv(Routine routine, Group& group, void* target, const std::size_t* t_offsets,
               std::size_t* t_sizes, const Outgoing& outgoing) noexcept {
  const UnevenExchange exchange(routine, group, outgoing);
  Sizes offsets = exchange.read("t_offsets", t_offsets);
  const auto as_given = [&](const Sizes& /*sizes*/) { return std::move(offsets); };
  exchange.write("t_sizes", t_sizes, exchange.run(Kind::alltoallv, target, as_given));
}

void alltoallv_packed(Routine routine, Group& group, void* target, std::size_t target_len,
                      std::size_t* t_size, const Outgoing& outgoing) noexcept {
  const UnevenExchange exchange(routine, group, outgoing);
  std::size_t total = 0;
  exchange.run(Kind::alltoallv_packed, target, [&](Sizes entries) {
    for (std::size_t& entry : entries) entry = std::exchange(total, sum_of(total, entry));
    if (total > target_len) {
      fatal(routine,
            "the members send %zu bytes to this PE, but target_len is %zu.\n"
            "Make target large enough for the most that any PE receives.",
            total, target_len);
    }
    return entries;
  });
  exchange.write("t_size", t_size, {total});
}

}  // namespace farside::shmem
