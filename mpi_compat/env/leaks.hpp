// The handles that a program has not freed by MPI_Finalize. The standard allows that.
#pragma once

#include "runtime/collectives/group.hpp"

namespace farside::mpi {

/// Collective. The lowest rank that has any warns of its own.
void warn_of_leaks(Group& world);

}  // namespace farside::mpi
