// manager_job NEW_FILE
// Holds the client of whatever launcher starts it to the contract of ProcessManager.
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include "base/diagnostics.hpp"
#include "base/process_manager.hpp"

namespace farside {
namespace {

/// Empty in round 0, and then longer than a PMI value.
std::string value_of(int pe, int round) {
  std::string value;
  for (int i = 0; i < 700 * round; ++i) value += static_cast<char>(i + pe);
  return value;
}

std::string key_of(int round) { return "round-" + std::to_string(round); }

void publish(ProcessManager& manager, int round) {
  manager.publish(key_of(round), value_of(manager.rank(), round));
  manager.fence();
}

void look_up_all(ProcessManager& manager, int round) {
  for (int pe = 0; pe < manager.size(); ++pe) {
    if (manager.look_up(pe, key_of(round)) != value_of(pe, round)) {
      fatal("manager_job", "PE %d has the wrong value in round %d.", pe, round);
    }
  }
}

/// The other PEs come to the fence only when PE 0 has its values.
void look_up_during_fence(ProcessManager& manager, int round, const char* signal_file) {
  std::future<void> other_thread;
  while (manager.rank() != 0 && !std::filesystem::exists(signal_file)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  manager.fence([&] {
    if (manager.rank() != 0 || other_thread.valid()) return;
    other_thread = std::async(std::launch::async, [&] {
      look_up_all(manager, round);
      std::ofstream(signal_file).put('\n');
    });
  });
}

}  // namespace
}  // namespace farside

int main(int argc, char** argv) {
  using namespace farside;
  if (argc != 2) return 2;
  const auto manager = ProcessManager::connect();
  for (int round = 0; round < 3; ++round) {
    publish(*manager, round);
    look_up_all(*manager, round);
  }
  publish(*manager, 3);
  look_up_during_fence(*manager, 3, argv[1]);
  std::printf("%d of %d\n", manager->rank(), manager->size());
  manager->finalize();
}
