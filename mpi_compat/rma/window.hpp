// Windows. A rank reaches by load and store what it can map: memory that a window has allocated on
// its node, and symmetric memory there. On other nodes, puts and gets go through a channel. The
// rest travels as active messages, which the target's processor handles.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "mpi_compat/check/buffers.hpp"
#include "mpi_compat/comm/comm.hpp"
#include "mpi_compat/datatype/operations.hpp"
#include "mpi_compat/rma/window_locks.hpp"
#include "mpi_compat/rma/window_watch.hpp"
#include "runtime/job/group_memory.hpp"

namespace farside::mpi {

struct WindowMemory {
  int flavor;
  void* base;  ///< Or where to put it, if the window allocates.
  Count bytes;
  Count unit;
};

struct Target {
  int rank;
  MPI_Aint displacement;
  Named<Count> count;
  Named<MPI_Datatype> type;
};

class Window final : public ErrorOwner,
                     public std::enable_shared_from_this<Window>,
                     private Handler {
 public:
  FARSIDE_MPI_HANDLE(MPI_Win, MPI_WIN_NULL, MPI_ERR_WIN, "win", "window", false);

  // ---- In window.cpp ----

  static MPI_Win make(const WindowMemory& memory, MPI_Info info, MPI_Comm comm);
  static void free(MPI_Win& handle);
  /// For those that the program leaves behind: they let go of the job.
  static void close_all();
  Window(const WindowMemory& memory, CommPointer comm, bool allows_races);
  ~Window();

  const PeList& members() const { return comm_->members; }
  bool get_attribute(int key, void* value);
  /// Returns the unit.
  Count query_shared(int rank, MPI_Aint& bytes, void* base) const;
  void attach(void* base, Count bytes);
  void detach(const void* base);

  // ---- In window_access.cpp ----

  void put(const Data& origin, const Target& target);
  void get(const Data& origin, const Target& target);
  void accumulate(const Typed& origin, const Data* result, const Target& target, MPI_Op op);
  void fetch_and_accumulate(const Typed& origin, const Data& result, const Target& target,
                            MPI_Op op) {
    accumulate(origin, &result, target, op);
  }
  void fetch_and_op(const void* origin, void* result, const Target& target, MPI_Op op);
  void compare_and_swap(const void* origin, const void* expected, void* result,
                        const Target& target);

  // ---- In window_epochs.cpp ----

  void fence(int assertions);
  void post(const PeList& origins, int assertions);
  void start(const PeList& targets, int assertions);
  void complete();
  bool end_exposure(Patience patience);
  void lock(int type, int rank, int assertions);
  void unlock(int rank);
  void lock_all(int assertions);
  void unlock_all();
  void flush(int rank, Completion completion);
  void flush_all(Completion completion);
  void sync();
  /// A request for the local completion of all that has been started at `rank`.
  MPI_Request request_so_far(int rank);
  /// For an operation whose buffer was free on return.
  MPI_Request request_done();

  // ---- In window_checks.cpp. They come before the calls, and leave invalid arguments to them.
  // ----

  static void check_request(MPI_Win handle, int rank);
  /// The target is updated from `source`, and read into `result`. Either may be empty.
  static void check_access(MPI_Win handle, const Target& target, const Buffer& source,
                           const Buffer& result);
  static void check_accumulate(MPI_Win handle, const Target& target, const Buffer& source,
                               MPI_Op op);
  static void check_swap(MPI_Win handle, const Target& target, const Buffer& source,
                         const Buffer& expected, const Buffer& result);
  static void check_all_closed();

  ObjectName name;
  Info hints;
  Attributes<MPI_Win> attributes;

 private:
  /// One rank's part of the window.
  struct Part {
    races::Range range() const {
      return {static_cast<std::uintptr_t>(address), static_cast<std::size_t>(bytes)};
    }

    Count address = 0;  ///< As its owner sees it.
    Count bytes = 0;
    Count unit = 1;
    std::byte* mapped = nullptr;
    WindowLocks* locks = nullptr;             ///< Null on another node.
    std::optional<SymmetricAddress> exposed;  ///< Where the channel reaches it.
    bool is_mapped = false;
    bool is_direct = false;  ///< It is mapped, and no race detector has to know.
    bool is_started = false;
    std::atomic<LockMode> lock{LockMode::none};
  };

  /// Runs and then data follow it.
  struct RmaHeader {
    enum class Action : std::uint8_t {
      put,
      get,
      accumulate,
      fetch,
      compare_and_swap,
      flush,
      lock,
      try_lock,  ///< A shared one. The reply says whether it is granted.
      unlock,
      reply
    };

    Action action;
    LockMode mode = LockMode::none;
    std::uint16_t op = 0;
    std::uint16_t type = 0;
    std::uint16_t runs = 0;
  };

  /// Where a reply goes.
  struct Reply {
    Data dest;
    Count skip = 0;
    Count bytes = 0;
  };

  /// What one rank owes this one.
  struct Outstanding {
    std::deque<Reply> replies;
    std::uint64_t replied = 0;
    bool has_unflushed = false;
    bool ends_with_lock = false;

    std::uint64_t asked() const { return replied + replies.size(); }
  };

  /// A rank of another node that waits for this one's lock.
  struct Waiter {
    int pe;
    LockMode mode;
    WindowLocks::Ticket ticket;
  };

  /// The target's data, at the addresses that whoever does the work has for it.
  struct Access {
    const Part* part;  ///< Null for MPI_PROC_NULL.
    int rank;
    Data data;
  };

  void share_parts(const WindowMemory& memory);
  void watch_parts(bool allows_races);
  const Part& part_of(int rank) const {
    return parts_[static_cast<std::size_t>(rank_below({rank, "the target rank"}, comm_->size()))];
  }
  Part& part_at(int rank) { return parts_[static_cast<std::size_t>(rank)]; }

  Access access(const Target& target) const;
  WindowWatch::Remote remote_of(const Access& access) const;
  /// Null unless loads and stores can do the work and all is in order: `access` tells the rest.
  std::byte* find_element(const Target& target, const Datatype& type) const;
  bool has_epoch(const Part& part) const {
    return part.lock.load(std::memory_order_relaxed) != LockMode::none || is_fenced_ ||
           part.is_started;
  }
  void require_epoch(const Part& part, int rank) const;

  /// Returns false if messages must do it.
  template <class Move>
  bool try_channel(const Access& access, const Data& origin, std::size_t bytes, Move move);

  // ---- In window_messages.cpp ----

  void send_pieces(RmaHeader rma, const Access& access, const Data* operand, const Data* result,
                   Count element_bytes);
  /// The caller has locked the stream.
  void send(int rank, const RmaHeader& rma, std::initializer_list<Bytes> rest = {},
            std::optional<Reply> reply = std::nullopt);
  void await_room(std::unique_lock<Stream>& lock, int rank);
  void handle(const Header& header, Bytes body) override;
  bool retry() override;
  void carry_out(const Header& header, const RmaHeader& rma, PacketReader& reader);
  void grant_locks();
  void require_exposed(const Run& run, int origin) const;
  void reply(int pe, Bytes data) const;
  void settle(std::optional<int> rank, Completion completion);

  MPI_Request request_for(std::function<bool()> is_complete);

  int try_lock_from(int first);
  void take_lock(int rank, LockMode mode);
  void release_lock(int rank);
  std::vector<int> ranks_of(const PeList& group) const;
  void leave_fence_epoch();
  void breathe();

  // ---- In window_checks.cpp ----

  void check_epoch_of(int rank, bool updates);
  /// It is also the barrier.
  void check_fence(int assertions);
  void require_fenced() const;
  /// The caller has locked the stream.
  void check_attachment(Span memory) const;

  const CommPointer comm_;
  Stream& stream_;
  Channel* channel_ = nullptr;  ///< Null unless it reaches some part.
  int flavor_;
  std::vector<Part> parts_;
  std::optional<GroupMemory> memory_;
  std::unique_ptr<WindowWatch> watch_;  ///< Null unless races are looked for.
  bool maps_all_ = true;

  // The stream's lock guards these.
  std::multimap<const void*, Span> attached_;  ///< By base.
  std::unordered_map<int, Outstanding> outstanding_;
  std::deque<Waiter> waiters_;
  bool is_retrying_ = false;

  // The values of the predefined attributes.
  MPI_Aint own_bytes_;
  int own_unit_;
  int model_ = MPI_WIN_UNIFIED;

  std::atomic<bool> is_fenced_ = false;  ///< Threads that lock different ranks all clear it.
  bool locks_all_ = false;
  std::atomic<int> lock_count_{0};
  std::atomic<unsigned> breaths_{0};
  std::optional<std::vector<int>> started_;
  std::optional<MPI_Request> posted_;

  // With check=full.
  std::atomic<const char*> unfenced_call_{nullptr};  ///< One that the next fence will complete.
  std::vector<int> fence_assertions_;                ///< Each rank's, at the latest fence.
};

inline const std::shared_ptr<Window>& window_of(MPI_Win handle) {
  return object_of<Window>(handle);
}

/// `current` becomes `current op operand`, on packed elements of a predefined type.
void accumulate_packed(MPI_Op op, const Datatype& type, std::byte* current, const void* operand,
                       Count bytes);

}  // namespace farside::mpi
