// Where a one-sided operation goes when the fast path has not found it, and the way that it takes.
#pragma once

#include <cstddef>

#include "shmem/arguments.hpp"
#include "transport/atomic.hpp"
#include "transport/copy.hpp"

namespace farside::shmem {

/// A symmetric object on one PE. It is mapped, or in a neighbour's private memory, or else reached
/// through the context's channel.
class Target {
 public:
  /// `its_pe` is the job's number, and has the object.
  Target(Job& its_job, Context& its_context, int its_pe, const Object& object) noexcept
      : job(its_job), context(its_context), pe(its_pe), object_(object) {
    if (object.region) {
      part_ = object.region->part_of(pe);
      if (part_->mapped) mapped_ = part_->mapped + object.address.offset;
    } else if (object.address.segment == Segment::constants || job.node().contains(pe)) {
      mapped_ = job.node().mapped(pe, object.address);
    }
  }

  Target operator+(std::size_t bytes) const {
    return {job, context, pe, {object_.address + bytes, object_.region}};
  }

  std::byte* mapped() const { return mapped_; }
  /// For `races::Event::range_of`.
  SymmetricAddress watched_address() const {
    return part_ ? object_.address + part_->address : object_.address;
  }

  void put(const void* source, std::size_t bytes, Buffer buffer) const noexcept {
    if (mapped_) return copy_bytes(mapped_, source, bytes);
    if (private_parts()) return put_strided(source, {bytes, 1, 0, 0});
    context.channel->put(pe, on_network(), source, bytes, buffer);
  }
  void get(void* dest, std::size_t bytes, Buffer buffer) const noexcept {
    if (private_parts() && !mapped_) return get_strided(dest, {bytes, 1, 0, 0});
    if (!mapped_) return context.channel->get(pe, dest, on_network(), bytes, buffer);
    copy_bytes(dest, mapped_, bytes);
    farside_complete_loads();
  }
  /// Only on another node.
  void put_with_signal(const void* source, std::size_t bytes, Buffer buffer, const Target& word,
                       const AtomicRequest& update) const noexcept {
    context.channel->put_with_signal(pe, on_network(), source, bytes, buffer, word.on_network(),
                                     update);
  }
  void put_strided(const void* source, const Strided& shape) const noexcept;
  void get_strided(void* dest, const Strided& shape) const noexcept;
  /// `fetched` is null, or takes the word's earlier value.
  void atomic(const AtomicRequest& request, void* fetched, Buffer buffer) const noexcept;

  Job& job;
  Context& context;
  int pe;

 private:
  /// For an object that is not mapped. Null if it is on another node.
  PrivateParts* private_parts() const {
    return part_ && part_->is_on_node ? object_.region->private_parts.get() : nullptr;
  }
  SymmetricAddress on_network() const {
    return part_ ? *part_->exposed + object_.address.offset : object_.address;
  }

  Object object_;
  const GroupMemory::Part* part_ = nullptr;
  std::byte* mapped_ = nullptr;
};

/// `resolve`, with a message for each mistake.
Target resolve_with_checks(Routine routine, shmem_ctx_t ctx, const char* argument,
                           const void* address, std::size_t bytes, int pe, Access access) noexcept;

/// The slow path of every one-sided operation. It is the usual one between nodes.
[[gnu::always_inline]] inline Target resolve(Routine routine, shmem_ctx_t ctx, const char* argument,
                                             const void* address, std::size_t bytes, int pe,
                                             Access access) noexcept {
  Library& state = library(routine);
  Job& job = state.job();
  if (ctx == SHMEM_CTX_DEFAULT && pe >= 0 && pe < job.size()) {
    if (const auto found = find_plainly_symmetric(job, address, bytes)) {
      return {job, state.default_context(), pe, {*found}};
    }
  }
  return resolve_with_checks(routine, ctx, argument, address, bytes, pe, access);
}

}  // namespace farside::shmem
