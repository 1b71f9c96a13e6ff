// The PMI-1 client, for oshrun, MPICH's Hydra and srun --mpi=pmi2.
#pragma once

#include "base/application.hpp"
#include "base/descriptor.hpp"

namespace farside::pmi {

LauncherConnection connect_client(Descriptor socket);

}  // namespace farside::pmi
