// The algorithms in which every rank hears from every other.
#include <array>

#include "runtime/collectives/algorithms.hpp"
#include "runtime/collectives/tuning.hpp"

namespace farside::algorithms {
namespace {

/// The parts of consecutive ranks are one range of bytes, or two where they wrap round.
template <class Visit>
void for_ranges(const Parts& parts, int size, int first, int count, Visit visit) {
  const int end = std::min(first + count, size);
  visit(parts.offset(first), parts.bytes(first, end));
  visit(0, parts.offset(first + count - end));
}

/// The ranks' parts double at each round.
void all_gather_by_doubling(const Members& members, std::byte* dest, const Parts& parts,
                            const std::byte* source) {
  Schedule& schedule = members.schedule;
  const int size = members.size();
  const int rank = members.rank();
  if (size > 1) members.send(members.ahead(-1), source, parts.bytes(rank));
  Step held = schedule.copy(dest + parts.offset(rank), source, parts.bytes(rank));
  for (int distance = 1; distance < size; distance *= 2) {
    const int count = std::min(distance, size - distance);
    for_ranges(parts, size, rank, distance > 1 ? count : 0, [&](std::size_t at, std::size_t bytes) {
      members.send(members.ahead(-distance), dest + at, bytes, {held});
    });
    const int from = members.ahead(distance);
    for_ranges(parts, size, from, count, [&](std::size_t at, std::size_t bytes) {
      held = schedule.join({held, members.receive(from, dest + at, bytes)});
    });
  }
}

void all_gather_in_ring(const Members& members, std::byte* dest, const Parts& parts,
                        const std::byte* source) {
  const std::byte* next = source;
  Step arrived = nullptr;
  for (int distance = 1; distance < members.size(); ++distance) {
    members.send(members.ahead(1), next, parts.bytes(members.ahead(1 - distance)), {arrived});
    const int owner = members.ahead(-distance);
    next = dest + parts.offset(owner);
    arrived = members.receive(members.ahead(-1), dest + parts.offset(owner), parts.bytes(owner));
  }
  members.schedule.copy(dest + parts.offset(members.rank()), source, parts.bytes(members.rank()));
}

/// Block i is bound for the rank i ahead, and travels one hop for each bit of i.
void all_to_all_by_bits(const Members& members, std::byte* dest, const std::byte* source,
                        std::size_t bytes) {
  Schedule& schedule = members.schedule;
  const int size = members.size();
  const int rank = members.rank();
  std::byte* blocks = schedule.scratch(times(size, bytes));
  Step ready = schedule.then({}, [=] {
    std::rotate_copy(source, source + times(rank, bytes), source + times(size, bytes), blocks);
  });
  for (int bit = 1; bit < size; bit *= 2) {
    const auto for_runs = [=](auto visit) {
      std::size_t packed = 0;
      for (int run = bit; run < size; run += 2 * bit) {
        const std::size_t length = times(std::min(bit, size - run), bytes);
        visit(blocks + times(run, bytes), packed, length);
        packed += length;
      }
      return packed;
    };
    const std::size_t total = for_runs([](auto...) {});
    std::byte* outgoing = schedule.scratch(total);
    std::byte* incoming = schedule.scratch(total);
    Step packed = schedule.then({ready}, [=] {
      for_runs([=](auto run, auto at, auto length) { copy_block(outgoing + at, run, length); });
    });
    members.send(members.ahead(bit), outgoing, total, {packed});
    ready = schedule.then({packed, members.receive(members.ahead(-bit), incoming, total)}, [=] {
      for_runs([=](auto run, auto at, auto length) { copy_block(run, incoming + at, length); });
    });
  }
  schedule.then({ready}, [=] {
    for (int i = 0; i < size; ++i) {
      std::copy_n(blocks + times(i, bytes), bytes, dest + times((rank - i + size) % size, bytes));
    }
  });
}

}  // namespace

void barrier(const Members& members) {
  Schedule& schedule = members.schedule;
  Step heard = nullptr;
  for (int distance = 1; distance < members.size(); distance *= 2) {
    schedule.send(members.pe(members.ahead(distance)), {}, {heard});
    heard = schedule.join({heard, schedule.receive(members.pe(members.ahead(-distance)), {})});
  }
}

void all_gather(const Members& members, std::byte* dest, const std::byte* source,
                const Parts& parts) {
  const bool is_long = tuning::are_long_parts(parts.offset(members.size()), members.size());
  (is_long ? all_gather_in_ring : all_gather_by_doubling)(members, dest, parts, source);
}

void all_to_all(const Members& members, std::byte* dest, const std::byte* source,
                std::size_t block_bytes) {
  if (block_bytes <= tuning::kShortBlockBytes) {
    return all_to_all_by_bits(members, dest, source, block_bytes);
  }
  const auto blocks_of = [&](const std::byte* first) {
    return [=](int rank) { return Payload(first + times(rank, block_bytes), block_bytes); };
  };
  exchange_pairwise(members, blocks_of(dest), blocks_of(source));
  const std::size_t own = times(members.rank(), block_bytes);
  members.schedule.copy(dest + own, source + own, block_bytes);
}

/// Each rank starts with another peer, so that none is flooded. The sends come first: a peer that
/// is cleared to send before it has heard of this rank's data would answer only behind its own.
void exchange_pairwise(const Members& members, BlockOf dest, BlockOf source) {
  std::array<Step, tuning::kOpenSends> open{};
  for (int distance = 1; distance < members.size(); ++distance) {
    const int rank = members.ahead(distance);
    Step& last = open[static_cast<std::size_t>(distance) % open.size()];
    last = members.schedule.send(members.pe(rank), source(rank), {last});
  }
  for (int distance = 1; distance < members.size(); ++distance) {
    members.schedule.receive(members.pe(members.ahead(-distance)), dest(members.ahead(-distance)));
  }
}

}  // namespace farside::algorithms
