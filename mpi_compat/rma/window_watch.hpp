// Tells the race detector what a window's calls do.
#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <vector>

#include "mpi_compat/comm/comm.hpp"
#include "runtime/races/event.hpp"

namespace farside::mpi {

/// It goes by the window's ranks. Without one, a call applies to all.
class WindowWatch {
 public:
  /// An operation's data at its target.
  struct Remote {
    int rank;
    const Data& data;
    Count shift;  ///< From the addresses of `data` to the target's own.
    bool is_passive;
  };

  WindowWatch(const Comm& comm, bool allows_races) : comm_(comm), allows_races_(allows_races) {}

  // ---- Memory ----

  void add_part(int rank, races::Range memory) const;
  void remove_part(int rank, races::Range memory) const;
  /// The program may load and store another rank's part there.
  void map(int rank, races::Range memory, const void* mapped) const;
  void unmap(const void* mapped) const;

  // ---- Operations, before they are carried out ----

  void put(const Data& origin, const Remote& target);
  void get(const Data& origin, const Remote& target);
  /// `op` is MPI_OP_NULL for a compare-and-swap.
  void accumulate(std::initializer_list<Data> operands, const Data* result, const Remote& target,
                  MPI_Op op, const Datatype& basic);

  /// What the request of this thread's latest operation does as it completes.
  static std::function<void()> take_completion();

  // ---- Synchronisation ----

  void flush(std::optional<int> rank, Completion completion);
  /// After the lock has been granted, and before it is given back.
  void lock(int rank, races::Sharing sharing) const;
  void unlock(int rank) const;

  void post(std::vector<int> origins);
  void start(const std::vector<int>& targets) const;
  void complete(const std::vector<int>& targets);
  void end_exposure() const;

 private:
  races::Key key_of_lock(int rank) const;
  races::Key key_of_post(int target, int origin) const;
  races::Range completion_flag(int origin) const;

  const Comm& comm_;
  const bool allows_races_;
  races::Context operations_;
  std::vector<int> origins_;
};

}  // namespace farside::mpi
