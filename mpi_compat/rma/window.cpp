// A window's memory, from its making to its end.
#include "mpi_compat/rma/window.hpp"

#include <unordered_set>

#include "mpi_compat/coll/agreement.hpp"
#include "mpi_compat/coll/exchanges.hpp"

namespace farside::mpi {
namespace {

constexpr const char* kAllowRaces = "farside_allow_races";

constinit std::mutex open_mutex;

std::unordered_set<Window*>& open_windows() {
  static auto* all = new std::unordered_set<Window*>;
  return *all;
}

bool allocates(int flavor) {
  return flavor == MPI_WIN_FLAVOR_ALLOCATE || flavor == MPI_WIN_FLAVOR_SHARED;
}

GroupMemory::Offer offer_of(const WindowMemory& memory) {
  const auto bytes = static_cast<std::size_t>(memory.bytes);
  if (!allocates(memory.flavor)) {
    return {{static_cast<std::byte*>(memory.base), bytes}, true, 0, sizeof(WindowLocks)};
  }
  return {{nullptr, bytes},
          fits_in_memory(bytes),
          memory.flavor == MPI_WIN_FLAVOR_SHARED ? 1 : kFalseSharingBytes,
          sizeof(WindowLocks)};
}

}  // namespace

MPI_Win Window::make(const WindowMemory& memory, MPI_Info info, MPI_Comm comm) {
  Comm& parent = intracomm_of(comm);
  non_negative({memory.bytes, "size"}, MPI_ERR_SIZE);
  if (memory.unit < 1) fail(MPI_ERR_DISP, "disp_unit %ld is not positive.", memory.unit);
  if (memory.flavor == MPI_WIN_FLAVOR_CREATE && !memory.base && memory.bytes > 0) {
    fail(MPI_ERR_BASE, "base is null, and size is not 0.\nCheck its allocation.");
  }
  Info given;
  given.take_from(info);
  const bool allows_races = given.get(kAllowRaces) == "true";
  const auto window = std::make_shared<Window>(
      memory, std::make_shared<Comm>(parent.members, parent.next_child_context()), allows_races);
  if (allows_races) window->hints.set(kAllowRaces, "true");
  // These are the standard's defaults, and Farside does nothing less for other values.
  for (const auto& [key, value] : {std::pair{"no_locks", "false"},
                                   {"accumulate_ordering", "rar,raw,war,waw"},
                                   {"accumulate_ops", "same_op_no_op"},
                                   {"same_size", "false"},
                                   {"same_disp_unit", "false"},
                                   {"alloc_shared_noncontig", "false"}}) {
    window->hints.set(key, given.get(key).value_or(value));
  }
  return publish(window);
}

Window::Window(const WindowMemory& memory, CommPointer comm, bool allows_races)
    : comm_(std::move(comm)),
      stream_(stream_of(comm_->context)),
      flavor_(memory.flavor),
      parts_(static_cast<std::size_t>(comm_->size())),
      own_bytes_(memory.bytes),
      own_unit_(static_cast<int>(memory.unit)) {
  share_parts(memory);
  if (allocates(flavor_)) give_pointer(part_at(comm_->rank).mapped, {memory.base, "baseptr"});
  {
    const std::lock_guard lock(stream_);
    stream_.set_handler(comm_->context, this);
  }
  // This is also the barrier after which messages may come.
  for (int rank = 0; const Count unit : from_each_peer(comm_, memory.unit)) {
    part_at(rank++).unit = unit;
  }
  if (races::is_on()) watch_parts(allows_races);
  const std::lock_guard lock(open_mutex);
  open_windows().insert(this);
}

Window::~Window() = default;

void Window::close_all() {
  const std::lock_guard lock(open_mutex);
  for (Window* window : std::exchange(open_windows(), {})) {
    window->memory_->close();
    window->watch_.reset();
  }
}

void Window::watch_parts(bool allows_races) {
  watch_ = std::make_unique<WindowWatch>(*comm_, allows_races);
  for (int rank = 0; Part & part : parts_) {
    part.is_direct = false;
    watch_->add_part(rank, part.range());
    if (flavor_ == MPI_WIN_FLAVOR_SHARED) watch_->map(rank, part.range(), part.mapped);
    ++rank;
  }
  // No rank may race on this one's memory before it has said whether that is meant.
  barrier(Collective(comm_).start());
}

void Window::share_parts(const WindowMemory& memory) {
  Job& job = running_job();
  Group& group = comm_->group();
  if (flavor_ == MPI_WIN_FLAVOR_SHARED && !group.is_one_node()) {
    fail(MPI_ERR_RMA_SHARED,
         "comm spans several nodes.\nSplit it with MPI_COMM_TYPE_SHARED first.");
  }
  {
    abandon_call_if_cut_off();
    const BlockingCall meeting(group, call_for({Kind::all_gather}));
    memory_.emplace(job, group, comm_->next_child_context(), offer_of(memory));
  }
  if (const auto rank = memory_->short_rank()) {
    fail(MPI_ERR_NO_MEM, "size %zu is more than the node of rank %d has free.",
         memory_->part(*rank).bytes, *rank);
  }
  const bool is_dynamic = flavor_ == MPI_WIN_FLAVOR_DYNAMIC;
  if (is_dynamic) memory_->serve();
  for (int rank = 0; rank < comm_->size(); ++rank) {
    const GroupMemory::Part& shared = memory_->part(rank);
    Part& part = part_at(rank);
    part.address = static_cast<Count>(shared.address);
    part.bytes = static_cast<Count>(shared.bytes);
    if (shared.is_on_node) {
      part.mapped = shared.mapped;
      part.locks = reinterpret_cast<WindowLocks*>(shared.header);
      part.is_mapped = part.mapped || rank == comm_->rank || (part.bytes == 0 && !is_dynamic);
    } else if (shared.exposed) {
      part.exposed = shared.exposed;
      channel_ = &job.network()->channel_of(stream_.index());
    }
    part.is_direct = part.is_mapped;
    maps_all_ &= part.is_mapped;
  }
}

void Window::free(MPI_Win& handle) {
  const std::shared_ptr<Window> window = window_of(handle);
  if (window->lock_count_ > 0 || window->started_ || window->posted_) {
    fail(MPI_ERR_RMA_SYNC, "win is still in an epoch.\nUnlock, complete or wait first.");
  }
  window->require_fenced();
  window->attributes.clear(handle);
  window->settle(std::nullopt, Completion::remote);
  if (window->watch_) window->watch_->flush(std::nullopt, Completion::remote);
  barrier(Collective(window->comm_).start());
  window->memory_->forget_keys();
  for (int rank = 0; const Part& part : window->parts_) {
    if (window->watch_) window->watch_->remove_part(rank, part.range());
    if (window->watch_ && allocates(window->flavor_)) window->watch_->unmap(part.mapped);
    ++rank;
  }
  {
    const std::lock_guard lock(window->stream_);
    window->stream_.set_handler(window->comm_->context, nullptr);
  }
  const std::lock_guard lock(open_mutex);
  open_windows().erase(window.get());
  free_handle<Window>({&handle, "win"});
}

bool Window::get_attribute(int key, void* value) {
  switch (key) {
    case MPI_WIN_BASE:
      give_pointer(part_at(comm_->rank).mapped, {value, "attribute_val"});
      return true;
    case MPI_WIN_SIZE: give_pointer(&own_bytes_, {value, "attribute_val"}); return true;
    case MPI_WIN_DISP_UNIT: give_pointer(&own_unit_, {value, "attribute_val"}); return true;
    case MPI_WIN_CREATE_FLAVOR: give_pointer(&flavor_, {value, "attribute_val"}); return true;
    case MPI_WIN_MODEL: give_pointer(&model_, {value, "attribute_val"}); return true;
    default: return attributes.get(key, value);
  }
}

Count Window::query_shared(int rank, MPI_Aint& bytes, void* base) const {
  if (flavor_ == MPI_WIN_FLAVOR_DYNAMIC)
    fail(MPI_ERR_RMA_FLAVOR, "win is dynamic, and so has no memory to share.");
  const auto first_with_memory =
      std::ranges::find_if(parts_, [](const Part& part) { return part.bytes > 0; });
  const Part& part = rank != MPI_PROC_NULL               ? part_of(rank)
                     : first_with_memory != parts_.end() ? *first_with_memory
                                                         : parts_.front();
  bytes = part.mapped ? part.bytes : 0;
  if (watch_ && part.mapped && allocates(flavor_)) {
    watch_->map(static_cast<int>(&part - parts_.data()), part.range(), part.mapped);
  }
  // An empty part has a place only among contiguous ones.
  const bool has_place = part.bytes > 0 || hints.get("alloc_shared_noncontig") != "true";
  give_pointer(has_place ? part.mapped : nullptr, {base, "baseptr"});
  return part.unit;
}

void Window::attach(void* base, Count bytes) {
  if (flavor_ != MPI_WIN_FLAVOR_DYNAMIC) fail(MPI_ERR_RMA_FLAVOR, "win is not dynamic.");
  const Span memory{static_cast<std::byte*>(base),
                    static_cast<std::size_t>(non_negative({bytes, "size"}, MPI_ERR_SIZE))};
  if (watch_) watch_->add_part(comm_->rank, races::Range::of(base, memory.bytes));
  const std::lock_guard lock(stream_);
  if (checks_fully()) check_attachment(memory);
  attached_.emplace(base, memory);
}

void Window::detach(const void* base) {
  if (flavor_ != MPI_WIN_FLAVOR_DYNAMIC) fail(MPI_ERR_RMA_FLAVOR, "win is not dynamic.");
  const std::lock_guard lock(stream_);
  const auto found = attached_.lower_bound(base);
  if (found == attached_.end() || found->first != base)
    fail(MPI_ERR_BASE, "base %p is not attached to win.", base);
  if (watch_) watch_->remove_part(comm_->rank, races::Range::of(base, found->second.bytes));
  attached_.erase(found);
}

}  // namespace farside::mpi
