// With check=full, an entry point hands its call to a wrapper, which makes an `Inspection`, runs
// the checks of api/checks.ini and calls the entry point again. So the usual path has only one
// test.
#pragma once

#include "base/pinned.hpp"
#include "mpi_compat/core/checking.hpp"

namespace farside::mpi {

enum class Threads : bool { any, by_level };

/// It lasts as long as the program's call. Calls that callbacks make meanwhile are not inspected.
class Inspection : Pinned {
 public:
  Inspection(const char* routine, Threads threads) noexcept;
  ~Inspection();

 private:
  bool is_serialized_ = false;
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool is_inspected = false;

inline bool needs_inspection() { return checks_fully() && !is_inspected; }

/// On the main thread, as MPI starts.
void enforce_thread_level(int level);
/// For good: a session has a level of its own, and a call does not say whose it is.
void waive_thread_level();

}  // namespace farside::mpi
