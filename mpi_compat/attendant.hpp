// A thread that carries out other ranks' orders while the program makes no MPI call. It exists only
// while some window has memory that another rank cannot map.
#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "runtime/job.hpp"

namespace farside::mpi {

class Attendant : Pinned {
 public:
  /// The one that is running, or a new one.
  static std::shared_ptr<Attendant> share(Job& job);
  /// For the windows that a program leaves behind at MPI_Finalize.
  static void dismiss();

  explicit Attendant(Job& job);
  ~Attendant() { stop(); }

 private:
  void stop();

  std::atomic<bool> is_stopping_{false};
  std::thread thread_;
};

}  // namespace farside::mpi
