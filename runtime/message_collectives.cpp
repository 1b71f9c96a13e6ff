#include "runtime/message_collectives.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "runtime/algorithms.hpp"
#include "runtime/job.hpp"

namespace farside {

MessageCollectives::MessageCollectives(Job& job, PeList pes, std::uint64_t tag)
    : job_(job),
      pes_(std::move(pes)),
      rank_(pes_.rank_of(job.pe()).value()),
      post_(job, pes_, tag) {}

template <class Algorithm, class... Arguments>
void MessageCollectives::run(Algorithm algorithm, Arguments&&... arguments) {
  Schedule schedule(rank_, pes_.size());
  algorithm(schedule, std::forward<Arguments>(arguments)...);
  wait_for(job_, [&] { return schedule.advance(post_); });
}

/// In a broadcast or a scan, some ranks only send. Left alone, they would fill the others'
/// mailboxes.
void MessageCollectives::limit_lead(std::size_t bytes) {
  constexpr std::size_t kMostLead = 1 << 20;
  constexpr std::size_t kCostOfMessage = 1024;
  lead_bytes_ += bytes + kCostOfMessage;
  if (lead_bytes_ > kMostLead) sync();
}

void MessageCollectives::sync() noexcept {
  lead_bytes_ = 0;
  run(algorithms::barrier);
}

void MessageCollectives::broadcast(void* dest, const void* source, std::size_t bytes,
                                   int root) noexcept {
  run(algorithms::broadcast, dest, source, bytes, root);
  limit_lead(bytes);
}

void MessageCollectives::reduce(void* dest, const void* source, std::size_t count,
                                Reducer reducer) noexcept {
  run(algorithms::reduce, dest, source, count, reducer);
}

void MessageCollectives::scan(void* dest, const void* source, std::size_t count, Reducer reducer,
                              Scan kind) noexcept {
  run(algorithms::scan, dest, source, count, reducer, kind);
  limit_lead(count * reducer.element_bytes);
}

void MessageCollectives::gather_equal(void* dest, const void* source, std::size_t bytes) noexcept {
  std::vector<std::size_t> offsets(static_cast<std::size_t>(pes_.size()) + 1);
  for (std::size_t rank = 0; rank < offsets.size(); ++rank) offsets[rank] = rank * bytes;
  run(algorithms::gather, dest, source, offsets);
}

std::size_t MessageCollectives::gather(void* dest, std::size_t room, const void* source,
                                       std::size_t bytes) noexcept {
  std::vector<std::size_t> offsets(static_cast<std::size_t>(pes_.size()) + 1);
  gather_equal(&offsets[1], &bytes, sizeof bytes);
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  if (offsets.back() <= room) run(algorithms::gather, dest, source, offsets);
  return offsets.back();
}

void MessageCollectives::all_to_all(void* dest, const void* source,
                                    const Exchange& exchange) noexcept {
  if (exchange.dest_stride == 1 && exchange.source_stride == 1) {
    return run(algorithms::all_to_all, dest, source, exchange.bytes());
  }
  const std::size_t element = exchange.element_bytes;
  const std::size_t elements = exchange.count * static_cast<std::size_t>(pes_.size());
  const auto step = [&](std::size_t stride) {
    return static_cast<std::ptrdiff_t>(stride * element);
  };
  std::vector<std::byte> outgoing(elements * element);
  std::vector<std::byte> incoming(elements * element);
  copy_strided(outgoing.data(), source, {element, elements, step(1), step(exchange.source_stride)});
  run(algorithms::all_to_all, incoming.data(), outgoing.data(), exchange.bytes());
  copy_strided(dest, incoming.data(), {element, elements, step(exchange.dest_stride), step(1)});
}

}  // namespace farside
