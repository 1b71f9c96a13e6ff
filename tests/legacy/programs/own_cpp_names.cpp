// What a program may do beside farside/shmem.hpp, whatever is added to that. It is only compiled.

// clang-format off
#include <farside/shmem.hpp>
#include <mpi.h>
#include <shmemx.h>
// clang-format on

using namespace farside;

struct Request {};
struct Registration {};

int main() {
  const Library library;
  const Array<int> none(0, 5);
  [[maybe_unused]] const Request request;
  [[maybe_unused]] const Registration registration;
  MPI_Comm comm = MPI_COMM_NULL;
  return shmemx_team_to_comm(SHMEM_TEAM_WORLD, &comm);
}
