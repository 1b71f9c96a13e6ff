// A PE's non-blocking collectives, each from its start until the program has seen it complete.
#pragma once

#include <shmemx.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "base/function_ref.hpp"
#include "base/pinned.hpp"
#include "runtime/collectives/call_order.hpp"
#include "runtime/job/service_thread.hpp"

namespace farside::shmem {

/// What a collective reads and writes on this PE.
struct Operands {
  const void* source = nullptr;
  std::size_t source_bytes = 0;
  const void* dest = nullptr;
  std::size_t dest_bytes = 0;
};

/// A handle is a number that is never used again, so a stale one is always noticed. Every call is
/// thread safe.
class OpenRequests : Pinned {
 public:
  explicit OpenRequests(Job& job) : job_(job) {}

  shmemx_req_h start(Group& group, const Call& call, Flow flow, const Operands& operands,
                     FunctionRef<void(Schedule&)> write);

  // These end the job unless the request is open. One that they find complete is open no longer.
  bool test(const char* routine, shmemx_req_h handle);
  void wait(const char* routine, shmemx_req_h handle);

  /// Waits for those on a group that is about to end. They stay open.
  void finish_those_on(const Group& group);
  /// Waits for all. With check=full, to have any is a mistake.
  void close(const char* routine);

 private:
  struct Request;
  class Wait;

  std::shared_ptr<Request> find(const char* routine, shmemx_req_h handle);
  void await(Request& request);
  void retire(const char* routine, shmemx_req_h handle, Request& request);
  /// The oldest, or null. It takes the lock, after which no `Wait` for the others looks at the
  /// group.
  std::shared_ptr<Request> unfinished_on(const Group& group);
  void finish_all();

  Job& job_;
  std::mutex mutex_;
  std::map<std::uintptr_t, std::shared_ptr<Request>> requests_;
  /// The groups and numbers of those that may be unfinished. Only the end of a group extends it.
  std::set<std::pair<const Group*, std::uintptr_t>> by_group_;
  std::uintptr_t last_indexed_ = 0;
  std::shared_ptr<ServiceThread>
      service_thread_;  ///< From the first request on, without a network.
};

}  // namespace farside::shmem
