// The routines that MPI 3.0 removed, where they differ from their successors by more than a name.
// An address is an MPI_Aint in C, and an INTEGER in Fortran.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace farside::mpi::fortran {

inline int get_address(const void* location, MPI_Aint* address) {
  return PMPI_Get_address(location, address);
}
/// It keeps the low bits, so the difference of two is right.
int get_address(const void* location, int* address);

enum class Measure : std::uint8_t { lower, upper, length };
int measure(MPI_Datatype type, Measure which, MPI_Aint* result);
int measure(MPI_Datatype type, Measure which, int* result);

class Addresses {
 public:
  Addresses(const int* first, int count) : wide_(first, first + std::max(count, 0)) {}
  operator const MPI_Aint*() const { return wide_.data(); }

 private:
  std::vector<MPI_Aint> wide_;
};

}  // namespace farside::mpi::fortran
