#include "mpi_compat/fortran/removed.hpp"

#include <utility>

namespace farside::mpi::fortran {

int get_address(const void* location, int* address) {
  MPI_Aint wide = 0;
  const int code = get_address(location, &wide);
  *address = static_cast<int>(wide);
  return code;
}

int measure(MPI_Datatype type, Measure which, MPI_Aint* result) {
  MPI_Aint other = 0;
  const int code = which == Measure::lower ? PMPI_Type_get_extent(type, result, &other)
                                           : PMPI_Type_get_extent(type, &other, result);
  if (code == MPI_SUCCESS && which == Measure::upper) *result += other;
  return code;
}

/// What does not fit is MPI_UNDEFINED, as in MPI_Type_size.
int measure(MPI_Datatype type, Measure which, int* result) {
  MPI_Aint wide = 0;
  const int code = measure(type, which, &wide);
  *result = std::in_range<int>(wide) ? static_cast<int>(wide) : MPI_UNDEFINED;
  return code;
}

}  // namespace farside::mpi::fortran
