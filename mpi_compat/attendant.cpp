#include "mpi_compat/attendant.hpp"

#include <mutex>

#include "base/background_thread.hpp"

namespace farside::mpi {
namespace {

constinit std::mutex mutex;

std::weak_ptr<Attendant>& running() {
  static auto* attendant = new std::weak_ptr<Attendant>;
  return *attendant;
}

}  // namespace

std::shared_ptr<Attendant> Attendant::share(Job& job) {
  const std::lock_guard lock(mutex);
  std::shared_ptr<Attendant> attendant = running().lock();
  if (!attendant) running() = attendant = std::make_shared<Attendant>(job);
  return attendant;
}

void Attendant::dismiss() {
  const std::lock_guard lock(mutex);
  if (const auto attendant = running().lock()) attendant->stop();
}

Attendant::Attendant(Job& job)
    : thread_(start_background_thread("farside-windows", [this, &job] {
        wait_for(job, [this] { return is_stopping_.load(); });
      })) {}

void Attendant::stop() {
  is_stopping_ = true;
  if (thread_.joinable()) thread_.join();
}

}  // namespace farside::mpi
