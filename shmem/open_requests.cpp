#include "shmem/open_requests.hpp"

#include <optional>
#include <string>
#include <vector>

#include "base/diagnostics.hpp"
#include "runtime/collectives/checked_call.hpp"
#include "runtime/job/buffer_in_flight.hpp"
#include "runtime/job/lifecycle.hpp"

namespace farside::shmem {
namespace {

/// It goes on through a finalize and the next init. Under `OpenRequests::mutex_`.
std::uintptr_t last_number = 0;

std::uintptr_t number_of(shmemx_req_h handle) { return reinterpret_cast<std::uintptr_t>(handle); }

[[noreturn]] void report_not_open(const char* routine, shmemx_req_h handle) {
  fatal(routine,
        "request %p is not open: %s.\nComplete each request once, and set one that has not been "
        "started to SHMEMX_REQ_INVALID.",
        static_cast<void*>(handle),
        number_of(handle) <= last_number ? "it has been completed already, by a copy of the handle"
                                           " or by shmem_finalize"
                                         : "no call has started it");
}

/// What check=full knows of a request. Its buffers are in flight until the program has seen it
/// complete, and only then is the program ordered after the other members' starts.
class Watch {
 public:
  Watch(const Group& group, const LoggedCall& logged, Flow flow, const Operands& operands)
      : started_by_(logged.call.routine) {
    const bool is_overwritten = operands.source == operands.dest && operands.dest_bytes > 0;
    if (!is_overwritten) begin(source_, operands.source, operands.source_bytes, races::kRead);
    begin(dest_, operands.dest, operands.dest_bytes, races::kWrite);
    if (races::is_on()) order_.emplace(group, logged.number, logged.call.routine, flow).arrive();
  }

  const ProgramCall& started_by() const { return started_by_; }

  void complete() {
    if (races::is_on()) order_->depart(false);
    dest_.release();
    source_.complete(started_by_, "source");
  }

 private:
  static void begin(BufferInFlight& buffer, const void* first, std::size_t bytes, races::Use use) {
    buffer.begin(races::Range::of(first, bytes), bytes, use);
  }

  ProgramCall started_by_;
  BufferInFlight source_;
  BufferInFlight dest_;
  std::optional<CallOrder> order_;
};

}  // namespace

struct OpenRequests::Request {
  Request(Group& group, const Call& its_call) : call(group, its_call), its_group(&call.group()) {}

  BackgroundCall call;
  const Group* its_group;  ///< Only a key, since the group may end first.
  std::unique_ptr<Watch> watch;
};

/// The lock keeps another thread from ending the group meanwhile.
class OpenRequests::Wait final : Awaited {
 public:
  Wait(BackgroundCall& call, std::mutex& mutex) : call_(call), mutex_(mutex) {}

 private:
  std::string describe() const override {
    const std::lock_guard lock(mutex_);
    if (call_.is_done()) return {};
    return call_.checked().describe() + " in " + call_.checked().logged().call.routine;
  }
  void linger() noexcept override {
    const std::lock_guard lock(mutex_);
    if (!call_.is_done()) call_.checked().linger();
  }

  BackgroundCall& call_;
  std::mutex& mutex_;
};

shmemx_req_h OpenRequests::start(Group& group, const Call& call, Flow flow,
                                 const Operands& operands, FunctionRef<void(Schedule&)> write) {
  auto request = std::make_shared<Request>(group, call);
  if (job_.checks_fully()) {
    request->watch =
        std::make_unique<Watch>(group, request->call.checked().logged(), flow, operands);
  }
  request->call.start(write);
  const std::lock_guard lock(mutex_);
  if (!service_thread_ && !job_.network() && group.size() > 1) {
    service_thread_ = ServiceThread::share(job_);
  }
  requests_.emplace_hint(requests_.end(), ++last_number, std::move(request));
  return reinterpret_cast<shmemx_req_h>(last_number);
}

bool OpenRequests::test(const char* routine, shmemx_req_h handle) {
  const std::shared_ptr<Request> request = find(routine, handle);
  request->call.attend();
  if (!request->call.is_done()) {
    abandon_call_if_cut_off();
    offer_processor(job_);
    if (!request->call.is_done()) return false;
  }
  retire(routine, handle, *request);
  return true;
}

void OpenRequests::wait(const char* routine, shmemx_req_h handle) {
  const std::shared_ptr<Request> request = find(routine, handle);
  await(*request);
  retire(routine, handle, *request);
}

void OpenRequests::close(const char* routine) {
  finish_all();
  if (requests_.empty() || !job_.checks_fully()) return;
  fatal(routine,
        "a request that was started in %s has never been completed.\nWait for each request, or "
        "test it until it is complete. A handle that is overwritten loses its request.",
        requests_.begin()->second->watch->started_by().describe().c_str());
}

std::shared_ptr<OpenRequests::Request> OpenRequests::find(const char* routine,
                                                          shmemx_req_h handle) {
  const std::lock_guard lock(mutex_);
  const auto found = requests_.find(number_of(handle));
  if (found == requests_.end()) report_not_open(routine, handle);
  return found->second;
}

void OpenRequests::await(Request& request) {
  request.call.attend();
  if (request.call.is_done()) return;
  abandon_call_if_cut_off();
  const Wait wait(request.call, mutex_);
  request.call.wait(job_);
}

void OpenRequests::retire(const char* routine, shmemx_req_h handle, Request& request) {
  {
    const std::lock_guard lock(mutex_);
    if (requests_.erase(number_of(handle)) == 0) report_not_open(routine, handle);
    by_group_.erase({request.its_group, number_of(handle)});
  }
  if (request.watch) request.watch->complete();
}

void OpenRequests::finish_those_on(const Group& group) {
  while (const std::shared_ptr<Request> request = unfinished_on(group)) await(*request);
}

std::shared_ptr<OpenRequests::Request> OpenRequests::unfinished_on(const Group& group) {
  const std::lock_guard lock(mutex_);
  for (auto next = requests_.upper_bound(last_indexed_); next != requests_.end(); ++next) {
    by_group_.emplace(next->second->its_group, next->first);
    last_indexed_ = next->first;
  }
  for (auto next = by_group_.lower_bound({&group, 0});
       next != by_group_.end() && next->first == &group; next = by_group_.erase(next)) {
    if (const auto& request = requests_.at(next->second); !request->call.is_done()) return request;
  }
  return nullptr;
}

/// Its last act is to take the lock, after which no `Wait` looks at a group.
void OpenRequests::finish_all() {
  for (std::vector<std::shared_ptr<Request>> unfinished;; unfinished.clear()) {
    {
      const std::lock_guard lock(mutex_);
      for (const auto& [number, request] : requests_) {
        if (!request->call.is_done()) unfinished.push_back(request);
      }
    }
    if (unfinished.empty()) return;
    for (const auto& request : unfinished) await(*request);
  }
}

}  // namespace farside::shmem
