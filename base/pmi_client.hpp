// The PMI-1 client, for oshrun, MPICH's Hydra and srun --mpi=pmi2.
#pragma once

#include <memory>

#include "base/process_manager.hpp"

namespace farside::pmi {

/// Takes over the socket that PMI_FD names.
std::unique_ptr<ProcessManager> connect_client();

}  // namespace farside::pmi
