// A window's memory, from its making to its end.
#include "mpi_compat/rma/window.hpp"

#include <unordered_set>

#include "mpi_compat/coll/exchanges.hpp"
#include "mpi_compat/rma/service_thread.hpp"

namespace farside::mpi {
namespace {

/// What each rank tells the others.
struct Notice {
  Count bytes;
  Count unit;
  SymmetricAddress symmetric;
  Count is_symmetric;
  Count node_has_room;
};

struct Addresses {
  Count own;
  SymmetricAddress exposed;
  Count is_exposed;
};

constexpr const char* kAllowRaces = "farside_allow_races";

constinit std::mutex open_mutex;

std::unordered_set<Window*>& open_windows() {
  static auto* all = new std::unordered_set<Window*>;
  return *all;
}

bool allocates(int flavor) {
  return flavor == MPI_WIN_FLAVOR_ALLOCATE || flavor == MPI_WIN_FLAVOR_SHARED;
}

Notice notice_of(const WindowMemory& memory, const Job& job) {
  const auto bytes = static_cast<std::size_t>(memory.bytes);
  const auto address = memory.flavor == MPI_WIN_FLAVOR_CREATE
                           ? job.pool().locate_shared(memory.base, bytes)
                           : std::nullopt;
  // Reading the machine's limits takes longer than all the rest.
  constexpr std::size_t kSurelyFree = 64 << 20;
  return {memory.bytes, memory.unit, address.value_or(SymmetricAddress{Segment::heap, 0}),
          address.has_value(),
          !allocates(memory.flavor) || bytes < kSurelyFree || bytes <= available_memory()};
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
  exchange_addresses();  // This is also the barrier after which messages may come.
  if (races::is_on()) watch_parts(allows_races);
  const std::lock_guard lock(open_mutex);
  open_windows().insert(this);
}

Window::~Window() = default;

void Window::close_all() {
  const std::lock_guard lock(open_mutex);
  for (Window* window : std::exchange(open_windows(), {})) {
    window->service_thread_.reset();
    window->exposure_.reset();
    window->watch_.reset();
  }
}

void Window::exchange_addresses() {
  Job& job = running_job();
  const Part& own = part_at(comm_->rank);
  if (own.bytes > 0 && !comm_->group().is_one_node()) {
    exposure_ =
        job.network()->expose({own.mapped, static_cast<std::size_t>(own.bytes)}, Exposed::lasting);
  }
  const Addresses told{reinterpret_cast<Count>(own.mapped),
                       exposure_ ? exposure_->address() : SymmetricAddress{Segment::heap, 0},
                       exposure_ != nullptr};
  for (int rank = 0; const Addresses& theirs : from_each_peer(comm_, told)) {
    Part& part = part_at(rank++);
    part.address = theirs.own;
    if (theirs.is_exposed == 0 || part.locks) continue;
    part.exposed = theirs.exposed;
    channel_ = &job.network()->channel_of(stream_.index());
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

/// The node's ranks share one block: all their locks, and then all the memory that they allocate.
void Window::share_parts(const WindowMemory& memory) {
  Job& job = running_job();
  const Notice own = notice_of(memory, job);
  const std::vector<Notice> notices = from_each_peer(comm_, own);
  std::vector<int> neighbours;
  for (int rank = 0; const Notice& notice : notices) {
    if (notice.node_has_room == 0)
      fail(MPI_ERR_NO_MEM, "size %ld is more than the node of rank %d has free.", notice.bytes,
           rank);
    if (job.node().contains(members()[rank])) neighbours.push_back(members()[rank]);
    ++rank;
  }
  const bool is_one_node = std::ssize(neighbours) == comm_->size();
  if (flavor_ == MPI_WIN_FLAVOR_SHARED && !is_one_node) {
    fail(MPI_ERR_RMA_SHARED,
         "comm spans several nodes.\nSplit it with MPI_COMM_TYPE_SHARED first.");
  }
  const auto room_for = [&](const Notice& notice) {
    const auto bytes = static_cast<std::size_t>(allocates(flavor_) ? notice.bytes : 0);
    return flavor_ == MPI_WIN_FLAVOR_SHARED ? bytes : round_up(bytes, kFalseSharingBytes);
  };
  const std::size_t lock_bytes = round_up(neighbours.size() * sizeof(WindowLocks), page_size());
  std::size_t total = lock_bytes;
  for (int rank = 0; const Notice& notice : notices)
    total += job.node().contains(members()[rank++]) ? room_for(notice) : 0;
  const bool has_neighbours = neighbours.size() > 1;
  block_.emplace(job, PeList(std::move(neighbours)), comm_->next_child_context(), total);

  auto* next_locks = reinterpret_cast<WindowLocks*>(block_->base());
  std::byte* next_memory = block_->base() + lock_bytes;
  for (int rank = 0; const Notice& notice : notices) {
    const int pe = members()[rank];
    Part& part = part_at(rank++);
    part.bytes = notice.bytes;
    part.unit = notice.unit;
    if (job.node().contains(pe)) {
      part.locks = next_locks++;
      if (allocates(flavor_))
        part.mapped = std::exchange(next_memory, next_memory + room_for(notice));
      if (notice.is_symmetric != 0)
        part.mapped = job.find_mapped(pe, notice.symmetric, static_cast<std::size_t>(notice.bytes));
      if (pe == job.pe() && !allocates(flavor_)) part.mapped = static_cast<std::byte*>(memory.base);
      part.is_mapped =
          part.mapped || pe == job.pe() || (notice.bytes == 0 && flavor_ != MPI_WIN_FLAVOR_DYNAMIC);
    }
    part.is_direct = part.is_mapped;
    maps_all_ &= part.is_mapped;
  }
  const bool others_map_own = allocates(flavor_) || own.is_symmetric != 0 ||
                              (own.bytes == 0 && flavor_ != MPI_WIN_FLAVOR_DYNAMIC);
  if (has_neighbours && !others_map_own) service_thread_ = ServiceThread::share(job);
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
  for (int rank = 0; const Part& part : window->parts_) {
    if (part.exposed) window->channel_->forget(window->members()[rank], *part.exposed);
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
  attached_.insert(std::ranges::upper_bound(attached_, memory.base, {}, &Span::base), memory);
}

void Window::detach(const void* base) {
  if (flavor_ != MPI_WIN_FLAVOR_DYNAMIC) fail(MPI_ERR_RMA_FLAVOR, "win is not dynamic.");
  const std::lock_guard lock(stream_);
  const auto found = std::ranges::find(attached_, base, &Span::base);
  if (found == attached_.end()) fail(MPI_ERR_BASE, "base %p is not attached to win.", base);
  if (watch_) watch_->remove_part(comm_->rank, races::Range::of(base, found->bytes));
  attached_.erase(found);
}

}  // namespace farside::mpi
