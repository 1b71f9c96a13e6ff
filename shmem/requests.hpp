// The routines that complete a non-blocking collective.
#pragma once

#include "shmem/library.hpp"

namespace farside::shmem {

int test_request(Routine routine, shmemx_req_h* request) noexcept;
int wait_for_request(Routine routine, shmemx_req_h* request) noexcept;

/// Ends the job if `request` is null.
shmemx_req_h& require_request(Routine routine, shmemx_req_h* request) noexcept;

}  // namespace farside::shmem
