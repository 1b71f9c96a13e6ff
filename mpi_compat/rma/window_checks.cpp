// What check=full adds for windows. A mistake ends the job, whatever the error handler.
#include "base/activity.hpp"
#include "base/diagnostics.hpp"
#include "mpi_compat/coll/exchanges.hpp"
#include "mpi_compat/datatype/signature.hpp"
#include "mpi_compat/rma/window.hpp"

namespace farside::mpi {
namespace {

/// Null unless the two are valid, and the rank is a real one.
Window* find_window(MPI_Win handle, int rank) {
  const auto* window = handles<Window>.find(number_of(handle));
  return window && rank >= 0 && rank < (*window)->members().size() ? window->get() : nullptr;
}

/// As for a message, the one may be shorter than the other.
bool types_match(const Buffer& buffer, Count count, const Datatype& type) {
  const Count bytes = std::min(buffer.data.bytes(), count * type.size);
  return Signature::of_first(bytes, *buffer.type).matches(Signature::of_first(bytes, type));
}

void require_matching(const Buffer& buffer, Count count, const Datatype& type) {
  if (!buffer.type || types_match(buffer, count, type)) return;
  fatal(activity.routine,
        "the types differ: %s has %s, but the target has %s.\n"
        "Give both sides the same basic types.",
        buffer.name, describe_elements(buffer.count, *buffer.type).c_str(),
        describe_elements(count, type).c_str());
}

}  // namespace

void Window::check_request(MPI_Win handle, int rank) {
  Window* window = find_window(handle, rank);
  if (!window || window->part_at(rank).lock != LockMode::none) return;
  if (!window->is_fenced_ && !window->part_at(rank).is_started) return;
  fatal(activity.routine,
        "target_rank %d is not locked, and only a passive epoch allows requests.\n"
        "Call MPI_Win_lock first, or use the form without a request.",
        rank);
}

void Window::check_access(MPI_Win handle, const Target& target, const Buffer& source,
                          const Buffer& result) {
  Window* window = find_window(handle, target.rank);
  const TypePointer* type = usable_type(target.count.value, target.type.value);
  if (!window || !type) return;
  check_both(source, result);
  for (const Buffer* buffer : {&source, &result})
    require_matching(*buffer, target.count.value, **type);
  const Data remote(at_offset(nullptr, target.displacement), target.count.value, *type);
  if (source.type) require_no_overlap(target.type.name, remote);
  window->check_epoch_of(target.rank, source.type != nullptr);
  // Other ranks check what reaches them.
  if (window->flavor_ == MPI_WIN_FLAVOR_DYNAMIC && target.rank == window->comm_->rank) {
    const std::lock_guard lock(window->stream_);
    remote.for_each_run(
        0, result.type ? remote.bytes() : std::min(remote.bytes(), source.data.bytes()),
        [&](const Run& run) { window->require_exposed(run, target.rank); });
  }
}

void Window::check_accumulate(MPI_Win handle, const Target& target, const Buffer& source,
                              MPI_Op op) {
  if (op == MPI_NO_OP) {
    fatal(activity.routine,
          "op is MPI_NO_OP, which only a fetching call takes.\nUse MPI_Get_accumulate to read.");
  }
  check_access(handle, target, source, {});
}

void Window::check_swap(MPI_Win handle, const Target& target, const Buffer& source,
                        const Buffer& expected, const Buffer& result) {
  using Kind = Scalar::Kind;
  if (source.type && source.type->scalar) {
    const Kind kind = source.type->scalar->kind;
    if (kind == Kind::real || kind == Kind::long_double || kind == Kind::complex ||
        kind == Kind::long_complex) {
      fatal(activity.routine,
            "datatype is a floating-point type.\nUse an integer, logical or byte type.");
    }
  }
  // It may be the result too, as in most programs that loop until they succeed.
  if (target.rank != MPI_PROC_NULL) check_source(expected);
  check_access(handle, target, source, result);
}

void Window::check_epoch_of(int rank, bool updates) {
  const Part& part = part_at(rank);
  if (!is_fenced_ || part.is_started || part.lock != LockMode::none) return;
  unfenced_call_ = activity.routine;
  if (updates && (fence_assertions_[static_cast<std::size_t>(rank)] & MPI_MODE_NOPUT) != 0) {
    fatal(activity.routine,
          "rank %d has given MPI_MODE_NOPUT to the latest MPI_Win_fence.\n"
          "Leave out that assertion.",
          rank);
  }
}

void Window::check_fence(int assertions) {
  const char* pending = unfenced_call_.exchange(nullptr);
  if (pending && (assertions & MPI_MODE_NOPRECEDE) != 0) {
    fatal(activity.routine,
          "assert has MPI_MODE_NOPRECEDE, but this fence completes a call of %s.\n"
          "Leave out that assertion on all ranks.",
          pending);
  }
  fence_assertions_ = from_each_peer(comm_, assertions);
  for (int rank = 0; const int theirs : fence_assertions_) {
    const int differing = (theirs ^ assertions) & (MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED);
    if ((differing & assertions) != 0) {
      fatal(activity.routine,
            "rank %d gives %s, but rank %d does not.\nGive it on all ranks or on none.",
            comm_->rank,
            (differing & assertions & MPI_MODE_NOPRECEDE) != 0 ? "MPI_MODE_NOPRECEDE"
                                                               : "MPI_MODE_NOSUCCEED",
            rank);
    }
    ++rank;
  }
}

void Window::require_fenced() const {
  if (const char* pending = unfenced_call_) {
    fatal(activity.routine,
          "a call of %s in a fence epoch has not been completed.\nCall MPI_Win_fence first.",
          pending);
  }
}

void Window::check_attachment(Span memory) const {
  if (memory.bytes == 0) return;
  // The others do not overlap, so the last that begins before the end also reaches furthest.
  const auto last =
      std::find_if(std::make_reverse_iterator(attached_.lower_bound(memory.end())),
                   attached_.rend(), [](const auto& other) { return other.second.bytes > 0; });
  if (last == attached_.rend() || last->second.end() <= memory.base) return;
  fatal(activity.routine,
        "base and size overlap %zu bytes that are attached to win already.\nDetach those first.",
        last->second.bytes);
}

void Window::check_all_closed() {
  handles<Window>.for_each_made([](const Window& window, int /*references*/) {
    window.require_fenced();
    const char* closer = window.locks_all_        ? "MPI_Win_unlock_all"
                         : window.lock_count_ > 0 ? "MPI_Win_unlock"
                         : window.started_        ? "MPI_Win_complete"
                         : window.posted_         ? "MPI_Win_wait"
                                                  : nullptr;
    if (!closer) return;
    fatal(activity.routine, "the window from %s is still in an epoch.\nCall %s first.",
          window.made_at->describe().c_str(), closer);
  });
}

}  // namespace farside::mpi
