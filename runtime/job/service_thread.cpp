#include "runtime/job/service_thread.hpp"

#include <mutex>

namespace farside {

std::shared_ptr<ServiceThread> ServiceThread::share(Job& job) {
  static constinit std::mutex mutex;
  static auto& running = *new std::weak_ptr<ServiceThread>;
  const std::lock_guard lock(mutex);
  std::shared_ptr<ServiceThread> thread = running.lock();
  if (!thread) running = thread = std::make_shared<ServiceThread>(job);
  return thread;
}

ServiceThread::ServiceThread(Job& job) : messenger_(job.messenger()), takes_tasks_(!job.network()) {
  set_crowding(job.crowding(), 1);
  thread_ = start_background_thread(
      "farside-service", [this] { wait_for(*this, [this] { return is_stopping_.load(); }); });
}

/// It leaves the tasks to a program that has looked after them since this thread last fell asleep.
bool ServiceThread::poll() noexcept {
  const bool are_left = takes_tasks_ && visits_before_sleep_ == messenger_.visits();
  return messenger_.poll_in_background(are_left ? Tasks::background : Tasks::none);
}

void ServiceThread::doze(std::chrono::nanoseconds time) noexcept {
  visits_before_sleep_ = messenger_.visits();
  Progress::doze(time);
}

ServiceThread::~ServiceThread() {
  is_stopping_ = true;
  thread_.join();
}

}  // namespace farside
