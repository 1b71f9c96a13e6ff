// Windows. A rank reaches by load and store what it can map: memory that a window has allocated on
// its node, and symmetric memory there. The rest it reaches by orders, which the target carries
// out.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "mpi_compat/comm.hpp"
#include "mpi_compat/operations.hpp"
#include "mpi_compat/window_locks.hpp"
#include "runtime/node_block.hpp"

namespace farside::mpi {

class Attendant;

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

enum class Completion : bool { local, remote };

class Window final : public ErrorOwner, private LetterService {
 public:
  FARSIDE_MPI_HANDLE(MPI_Win, MPI_WIN_NULL, MPI_ERR_WIN, "win", "window", false);

  // ---- In window.cpp ----

  static MPI_Win make(const WindowMemory& memory, MPI_Info info, MPI_Comm comm);
  static void free(MPI_Win& handle);
  Window(const WindowMemory& memory, CommPointer comm);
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
  /// A request for the gets that have been made of `rank`.
  MPI_Request answers_so_far(int rank);

  ObjectName name;
  Info hints;
  Attributes<MPI_Win> attributes;

 private:
  /// One rank's part of the window.
  struct Part {
    Count address = 0;  ///< As its owner sees it.
    Count bytes = 0;
    Count unit = 1;
    std::byte* mapped = nullptr;
    WindowLocks* locks = nullptr;  ///< Null on another node.
    bool is_mapped = false;
    bool is_started = false;
    std::atomic<LockMode> lock{LockMode::none};
  };

  /// Runs and then data follow it.
  struct Order {
    enum class Action : std::uint8_t {
      put,
      get,
      accumulate,
      fetch,
      compare_and_swap,
      confirm,
      lock,
      unlock,
      answer
    };

    Action action;
    LockMode mode = LockMode::none;
    std::uint16_t op = 0;
    std::uint16_t type = 0;
    std::uint16_t runs = 0;
  };

  /// Where an answer goes.
  struct Awaited {
    Data dest;
    Count skip = 0;
    Count bytes = 0;
  };

  /// The orders to one rank. The engine's mutex guards it.
  struct Orders {
    std::deque<Awaited> awaited;
    std::uint64_t answered = 0;
    bool has_unconfirmed = false;
    bool ends_with_lock = false;

    std::uint64_t asked() const { return answered + awaited.size(); }
  };

  /// The target's data, at the addresses that whoever does the work has for it.
  struct Access {
    const Part* part;  ///< Null for MPI_PROC_NULL.
    int rank;
    Data data;
  };

  void share_parts(const WindowMemory& memory);
  const Part& part_of(int rank) const {
    return parts_[static_cast<std::size_t>(rank_below({rank, "the target rank"}, comm_->size()))];
  }
  Part& part_at(int rank) { return parts_[static_cast<std::size_t>(rank)]; }

  Access access(const Target& target) const;
  void require_epoch(const Part& part, int rank) const;

  // ---- In window_orders.cpp ----

  void send_orders(Order order, const Access& access, const Data* operand, const Data* result,
                   Count element_bytes);
  /// The caller holds the engine's mutex.
  void send_order(int rank, const Order& order, std::initializer_list<Bytes> rest = {},
                  std::optional<Awaited> awaited = std::nullopt);
  void await_room(std::unique_lock<std::mutex>& lock, int rank);
  void take(const Letter& letter, Bytes rest) override;
  void carry_out(const Letter& letter, const Order& order, net::PacketReader& reader);
  void grant_later(const Letter& letter, LockMode mode);
  void require_exposed(const Run& run, int origin) const;
  void answer(const Letter& letter, Bytes data) const;

  void settle(std::optional<int> rank, Completion completion);
  void take_lock(int rank, LockMode mode);
  void release_lock(int rank);
  std::vector<int> ranks_of(const PeList& group) const;
  void breathe();

  const CommPointer comm_;
  int flavor_;
  std::vector<Part> parts_;
  std::optional<NodeBlock> block_;
  std::shared_ptr<Attendant> attendant_;
  std::vector<Span> attached_;  ///< Guarded by the engine's mutex.
  std::unordered_map<int, Orders> orders_;
  bool maps_all_ = true;

  // The values of the predefined attributes.
  MPI_Aint own_bytes_;
  int own_unit_;
  int model_ = MPI_WIN_UNIFIED;

  bool is_fenced_ = false;
  bool locks_all_ = false;
  std::atomic<int> lock_count_{0};
  std::atomic<unsigned> breaths_{0};
  std::optional<std::vector<int>> started_;
  std::optional<MPI_Request> exposure_;
};

inline const std::shared_ptr<Window>& window_of(MPI_Win handle) {
  return object_of<Window>(handle);
}

/// `current` becomes `current op operand`, on packed elements of a predefined type.
void accumulate_packed(MPI_Op op, const Datatype& type, std::byte* current, const void* operand,
                       Count bytes);

}  // namespace farside::mpi
