#include "shmem/requests.hpp"

#include "base/diagnostics.hpp"

namespace farside::shmem {

shmemx_req_h& require_request(Routine routine, shmemx_req_h* request) noexcept {
  if (!request) fatal(routine, "request is null.\nPass the address of a shmemx_req_h.");
  return *request;
}

int test_request(Routine routine, shmemx_req_h* request) noexcept {
  constexpr int kUnderWay = 1;
  OpenRequests& requests = library(routine).requests();
  shmemx_req_h& handle = require_request(routine, request);
  if (handle == SHMEMX_REQ_INVALID) return kFailed;
  if (!requests.test(routine, handle)) return kUnderWay;
  handle = SHMEMX_REQ_INVALID;
  return 0;
}

int wait_for_request(Routine routine, shmemx_req_h* request) noexcept {
  OpenRequests& requests = library(routine).requests();
  shmemx_req_h& handle = require_request(routine, request);
  if (handle != SHMEMX_REQ_INVALID) requests.wait(routine, handle);
  handle = SHMEMX_REQ_INVALID;
  return 0;
}

}  // namespace farside::shmem
