#include "runtime/job/group_memory.hpp"

#include <utility>

#include "memheap/shared_file.hpp"
#include "runtime/job/service_thread.hpp"

namespace farside {
namespace {

constexpr SymmetricAddress kNowhere{Segment::heap, 0};

}  // namespace

bool fits_in_memory(std::size_t bytes) {
  // Reading the machine's limits takes longer than all the rest.
  constexpr std::size_t kSurelyFree = 64 << 20;
  return bytes < kSurelyFree || bytes <= available_memory();
}

struct GroupMemory::Notice {
  std::uint64_t bytes;
  SymmetricAddress symmetric;
  std::uint32_t is_symmetric;
  std::uint32_t has_room;
};

GroupMemory::GroupMemory(Job& job, Group& group, std::uint64_t id, const Offer& offer)
    : job_(job), pes_(group.pes()) {
  const auto [base, bytes] = offer.memory;
  const bool allocates = offer.alignment > 0;
  const auto symmetric = allocates ? std::nullopt : job.pool().locate_shared(base, bytes);
  const std::vector<Notice> notices = from_each_member(
      group, Notice{bytes, symmetric.value_or(kNowhere), symmetric.has_value(), offer.has_room});
  for (int rank = 0; const Notice& notice : notices) {
    if (notice.has_room == 0 && !short_rank_) short_rank_ = rank;
    parts_.push_back({.bytes = notice.bytes, .is_on_node = job.node().contains(pes_[rank++])});
  }
  if (short_rank_) return;
  map_parts(notices, offer, id);
  exchange_addresses(group);
  if (!allocates && !symmetric && bytes > 0) serve();
}

GroupMemory::~GroupMemory() = default;

/// The node's members share one block: all their headers, and then all that they allocate.
void GroupMemory::map_parts(const std::vector<Notice>& notices, const Offer& offer,
                            std::uint64_t id) {
  const bool allocates = offer.alignment > 0;
  const auto room_for = [&](const Part& part) {
    return allocates ? round_up(part.bytes, offer.alignment) : 0;
  };
  std::vector<int> neighbours;
  std::size_t allocated = 0;
  for (int rank = 0; rank < pes_.size(); ++rank) {
    if (!part(rank).is_on_node) continue;
    neighbours.push_back(pes_[rank]);
    allocated += room_for(part(rank));
  }
  has_neighbours_ = neighbours.size() > 1;
  const std::size_t headers = round_up(neighbours.size() * offer.header_bytes, page_size());
  std::byte* next_header = nullptr;
  if (allocates || headers > 0) {
    next_header =
        block_.emplace(job_, PeList(std::move(neighbours)), id, headers + allocated).base();
    if (!next_header) return;
  }

  std::size_t next_offset = headers;
  for (std::size_t rank = 0; rank < parts_.size(); ++rank) {
    Part& part = parts_[rank];
    const int pe = pes_[static_cast<int>(rank)];
    if (!part.is_on_node) continue;
    part.header = std::exchange(next_header, next_header + offer.header_bytes);
    if (allocates) {
      part.mapped = block_->base() + std::exchange(next_offset, next_offset + room_for(part));
      if (pe == job_.pe() && offer.alignment >= page_size()) {
        prefer_local_pages({part.mapped, room_for(part)});
      }
    } else if (pe == job_.pe()) {
      part.mapped = offer.memory.base;
    } else if (notices[rank].is_symmetric != 0) {
      part.mapped = job_.find_mapped(pe, notices[rank].symmetric, part.bytes);
    }
  }
}

void GroupMemory::exchange_addresses(Group& group) {
  struct Addresses {
    std::uint64_t own;
    SymmetricAddress exposed;
    std::uint32_t is_exposed;
    std::uint32_t has_room;
  };
  const Part& own = part(group.rank());
  const bool has_room = !block_ || block_->base();
  if (has_room && own.bytes > 0 && !group.is_one_node()) {
    exposure_ = job_.network()->expose({own.mapped, own.bytes}, Exposed::lasting);
  }
  const Addresses told{Span{}.offset_of(own.mapped), exposure_ ? exposure_->address() : kNowhere,
                       exposure_ != nullptr, has_room};
  for (int rank = 0; const Addresses& theirs : from_each_member(group, told)) {
    if (theirs.has_room == 0 && !short_rank_) short_rank_ = rank;
    Part& part = parts_[static_cast<std::size_t>(rank++)];
    part.address = theirs.own;
    if (theirs.is_exposed != 0) part.exposed = theirs.exposed;
  }
}

void GroupMemory::serve() {
  if (has_neighbours_ && !service_thread_) service_thread_ = ServiceThread::share(job_);
}

void GroupMemory::forget_keys() {
  for (int rank = 0; rank < pes_.size(); ++rank) {
    if (part(rank).exposed) job_.forget_keys(pes_[rank], *part(rank).exposed);
  }
}

void GroupMemory::close() {
  service_thread_.reset();
  exposure_.reset();
}

}  // namespace farside
