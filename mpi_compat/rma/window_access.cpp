// Puts, gets and accumulates.
#include "mpi_compat/rma/window.hpp"

namespace farside::mpi {
namespace {

/// Shorter runs are packed into messages.
constexpr Count kShortestOwnTransfer = 1024;
/// Up to here a put's buffer is free on return, which forgives programs that reuse it too early.
constexpr std::size_t kLargestCopied = 16 << 10;

bool has_long_runs(const Data& data) {
  Count blocks = 0;
  data.for_each_run(0, std::min(data.bytes(), kShortestOwnTransfer),
                    [&](const Run& run) { blocks += run.blocks; });
  return data.is_contiguous() || (blocks == 1 && data.bytes() > kShortestOwnTransfer);
}

/// Calls `visit(address, skip, bytes)` for each contiguous range.
template <class Visit>
void for_each_block(const Data& data, Count skip, Count bytes, Visit visit) {
  data.for_each_run(skip, bytes, [&](const Run& run) {
    for (Count block = 0; block < run.blocks; ++block, skip += run.block_bytes) {
      visit(run.offset + block * run.stride, skip, run.block_bytes);
    }
  });
}

void require_same_size(const Data& origin, const Data& target, const char* which) {
  if (origin.bytes() == target.bytes()) return;
  fail(MPI_ERR_TYPE,
       "%s has %ld bytes, and the target has %ld.\nMake the counts and datatypes agree.", which,
       origin.bytes(), target.bytes());
}

void require_fit(const Data& source, const Data& dest) {
  if (source.bytes() <= dest.bytes()) return;
  fail(MPI_ERR_TRUNCATE,
       "%ld bytes are to go where there is room for %ld.\nMake the counts and datatypes agree.",
       source.bytes(), dest.bytes());
}

const Datatype& basic_type_for(MPI_Op op, const Datatype& type) {
  if (!type.basic)
    fail(MPI_ERR_TYPE,
         "target_datatype mixes several predefined types.\nAccumulate each on its own.");
  if (op != MPI_REPLACE && op != MPI_NO_OP) predefined_reducer(op, type);
  return *type.basic;
}

void accumulate_mapped(MPI_Op op, const Datatype& basic, const Data& operand, const Data* result,
                       const Data& target) {
  if (result) target.copy_to(*result);
  if (op == MPI_REPLACE) return operand.copy_to(target);
  if (operand.is_contiguous() && target.is_contiguous()) {
    return accumulate_packed(op, basic, target.first(), operand.first(), operand.bytes());
  }
  alignas(16) std::array<std::byte, 4096> current;
  alignas(16) std::array<std::byte, 4096> packed;
  const Count step = std::ssize(current) / basic.size * basic.size;
  for (Count done = 0; done < operand.bytes(); done += step) {
    const Count bytes = std::min(step, operand.bytes() - done);
    target.pack(done, bytes, current.data());
    operand.pack(done, bytes, packed.data());
    accumulate_packed(op, basic, current.data(), packed.data(), bytes);
    target.unpack(done, bytes, current.data());
  }
}

}  // namespace

void accumulate_packed(MPI_Op op, const Datatype& type, std::byte* current, const void* operand,
                       Count bytes) {
  if (op == MPI_REPLACE) return Data(current, bytes).unpack(operand);
  if (op == MPI_NO_OP || bytes == 0) return;
  predefined_reducer(op, type).combine(
      current, current, operand,
      bytes == type.size ? 1 : static_cast<std::size_t>(bytes / type.size));
}

inline void Window::require_epoch(const Part& part, int rank) const {
  if (!has_epoch(part)) {
    fail(MPI_ERR_RMA_SYNC, "no epoch is open for target_rank %d.\nFence, start or lock first.",
         rank);
  }
}

inline Window::Access Window::access(const Target& target) const {
  const TypePointer& type = committed_type_of(target.type);
  const Count count = count_of(target.count);
  if (target.rank == MPI_PROC_NULL) return {nullptr, target.rank, {}};
  const Part& part = part_of(target.rank);
  require_epoch(part, target.rank);
  if (count == 0 || type->size == 0) return {&part, target.rank, {}};

  const Count offset = product(target.displacement, part.unit);
  if (flavor_ != MPI_WIN_FLAVOR_DYNAMIC) {
    non_negative({target.displacement, "target_disp"}, MPI_ERR_DISP);
    const Count reach = product(count - 1, type->extent());
    if (offset + type->true_lower + std::min<Count>(reach, 0) < 0 ||
        offset > part.bytes - type->true_upper - std::max<Count>(reach, 0)) {
      fail(MPI_ERR_RMA_RANGE,
           "target_disp %ld and target_count %ld leave the %ld bytes that rank %d has in win.",
           target.displacement, count, part.bytes, target.rank);
    }
  }
  return {&part,
          target.rank,
          {at_offset(part.is_mapped ? part.mapped : at_offset(nullptr, part.address), offset),
           count, type}};
}

WindowWatch::Remote Window::remote_of(const Access& access) const {
  const Part& part = *access.part;
  return {access.rank, access.data,
          part.is_mapped ? part.address - reinterpret_cast<Count>(part.mapped) : 0,
          part.lock.load(std::memory_order_relaxed) != LockMode::none};
}

template <class Move>
bool Window::try_channel(const Access& access, const Data& origin, std::size_t bytes, Move move) {
  const Part& part = *access.part;
  if (!part.exposed || !has_long_runs(origin) || !has_long_runs(access.data)) return false;
  const int pe = members()[access.rank];
  for_each_block(
      access.data, 0, static_cast<Count>(bytes), [&](Count theirs, Count from, Count all) {
        for_each_block(origin, from, all, [&](Count own, Count skip, Count length) {
          move(pe, *part.exposed + static_cast<std::size_t>(theirs - part.address + skip - from),
               Span{at_offset(nullptr, own), static_cast<std::size_t>(length)});
        });
      });
  return true;
}

void Window::put(const Data& origin, const Target& target) {
  const Access dest = access(target);
  if (!dest.part) return;
  require_fit(origin, dest.data);
  if (dest.part->is_direct) return origin.copy_to(dest.data);
  if (watch_) watch_->put(origin, remote_of(dest));
  if (dest.part->is_mapped) return origin.copy_to(dest.data);
  const auto move = [this](int pe, SymmetricAddress remote, Span own) {
    channel_->put(
        pe, remote, own.base, own.bytes,
        own.bytes <= kLargestCopied ? farside::Buffer::on_return : farside::Buffer::after_flush);
  };
  if (try_channel(dest, origin, origin.size(), move)) return;
  send_pieces({RmaHeader::Action::put}, dest, &origin, nullptr, 1);
}

void Window::get(const Data& origin, const Target& target) {
  const Access source = access(target);
  if (!source.part) return;
  require_fit(source.data, origin);
  if (source.part->is_direct) return source.data.copy_to(origin);
  if (watch_) watch_->get(origin, remote_of(source));
  if (source.part->is_mapped) return source.data.copy_to(origin);
  const auto move = [this](int pe, SymmetricAddress remote, Span own) {
    channel_->get(pe, own.base, remote, own.bytes, farside::Buffer::after_flush);
  };
  if (try_channel(source, origin, source.data.size(), move)) return;
  send_pieces({RmaHeader::Action::get}, source, nullptr, &origin, 1);
}

void Window::accumulate(const Typed& origin, const Data* result, const Target& target, MPI_Op op) {
  const Access dest = access(target);
  const Data operand = op == MPI_NO_OP ? Data() : origin.checked();
  if (!dest.part) return;
  require_fit(operand, dest.data);
  if (result) require_fit(dest.data, *result);
  if (dest.data.bytes() == 0) return;
  const Datatype& basic = basic_type_for(op, *type_of(target.type));
  if (watch_) [[unlikely]] {
    watch_->accumulate({operand}, result, remote_of(dest), op, basic);
  }
  if (dest.part->is_mapped) {
    const Accumulating alone(*dest.part->locks);
    return accumulate_mapped(op, basic, operand, result, dest.data);
  }
  if (result && op != MPI_NO_OP) require_same_size(operand, dest.data, "the origin");
  send_pieces({.action = result ? RmaHeader::Action::fetch : RmaHeader::Action::accumulate,
               .op = static_cast<std::uint16_t>(number_of(op)),
               .type = static_cast<std::uint16_t>(basic.number)},
              dest, op == MPI_NO_OP && result ? nullptr : &operand, result, basic.size);
}

inline std::byte* Window::find_element(const Target& target, const Datatype& type) const {
  if (static_cast<unsigned>(target.rank) >= parts_.size() || !type.is_dense) return nullptr;
  const Part& part = parts_[static_cast<std::size_t>(target.rank)];
  Count offset = 0;
  const bool is_inside = target.displacement >= 0 &&
                         !__builtin_mul_overflow(target.displacement, part.unit, &offset) &&
                         offset <= part.bytes - type.size;
  return is_inside && part.is_direct && has_epoch(part) ? part.mapped + offset : nullptr;
}

void Window::fetch_and_op(const void* origin, void* result, const Target& target, MPI_Op op) {
  const Datatype& type = *type_of(target.type);
  if (!type.scalar) fail(MPI_ERR_TYPE, "datatype is derived.\nUse MPI_Get_accumulate for it.");
  std::byte* element = find_element(target, type);
  if (!element || !result || !origin) [[unlikely]] {
    return fetch_and_accumulate({origin, target.count, target.type},
                                data(result, target.count, target.type), target, op);
  }
  const Accumulating alone(*part_at(target.rank).locks);
  copy_bytes(result, element, static_cast<std::size_t>(type.size));
  accumulate_packed(op, type, element, origin, type.size);
}

void Window::compare_and_swap(const void* origin, const void* expected, void* result,
                              const Target& target) {
  const Access dest = access(target);
  const Datatype& type = *type_of(target.type);
  if (!type.scalar || !type.is_dense)
    fail(MPI_ERR_TYPE, "datatype is no predefined integer, logical or byte type.");
  const Data fetched = data(result, target.count, target.type);
  data(origin, target.count, target.type);
  data(expected, target.count, target.type);
  if (!dest.part) return;
  const auto bytes = static_cast<std::size_t>(type.size);
  if (watch_) [[unlikely]] {
    watch_->accumulate({{origin, type.size}, {expected, type.size}}, &fetched, remote_of(dest),
                       MPI_OP_NULL, type);
  }
  if (dest.part->is_mapped) {
    const Accumulating alone(*dest.part->locks);
    // Programs give one variable as both the result and the expected value.
    const bool swaps = std::memcmp(dest.data.first(), expected, bytes) == 0;
    std::array<std::byte, 32> before;
    std::memcpy(before.data(), dest.data.first(), bytes);
    if (swaps) dest.data.unpack(origin);
    std::memcpy(fetched.first(), before.data(), bytes);
    return;
  }
  const Run run{reinterpret_cast<Count>(dest.data.first()), type.size, 1, 0};
  std::unique_lock lock(stream_);
  await_room(lock, target.rank);
  send(target.rank, {.action = RmaHeader::Action::compare_and_swap, .runs = 1},
       {bytes_of(run),
        {static_cast<const std::byte*>(origin), bytes},
        {static_cast<const std::byte*>(expected), bytes}},
       Reply{fetched, 0, type.size});
}

}  // namespace farside::mpi
