// Broadcasts a vector, with the wrong "count" or "type" if the argument says so.
#include <mpi.h>

#include <string_view>
#include <vector>

int main(int /*count*/, char** arguments) {
  const std::string_view mistake = arguments[1];
  MPI_Init(nullptr, nullptr);
  std::vector<double> values(3);
  ::MPI_Bcast(nullptr, 0, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Bcast(values.data(), mistake == "count" ? 4 : 3, mistake == "type" ? MPI_FLOAT : MPI_DOUBLE,
            0, MPI_COMM_WORLD);
  MPI_Finalize();
}
