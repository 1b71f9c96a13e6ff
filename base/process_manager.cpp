#include "base/process_manager.hpp"

#include <algorithm>
#include <map>

#include "base/application.hpp"
#include "base/bulletin.hpp"
#include "base/diagnostics.hpp"
#include "base/launcher_signs.hpp"
#include "base/pmi_client.hpp"
#include "base/pmi_socket.hpp"
#include "base/pmix/component.hpp"
#include "base/text.hpp"

namespace farside {
namespace {

class NoLauncher final : public ProcessManager {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  void publish(const std::string& key, const std::string& value) override { table_[key] = value; }
  std::string look_up(int /*pe*/, const std::string& key) override { return table_.at(key); }
  void fence(const std::function<void()>& /*meanwhile*/) override {}
  void finalize() override {}
  void abort(int /*status*/) override {}

 private:
  std::map<std::string, std::string> table_;
};

LauncherConnection connect_by_pmi() {
  Descriptor socket = pmi::find_socket();
  bulletin::locate(socket.get());
  return pmi::connect_client(std::move(socket));
}

LauncherConnection connect_by_pmix() try {
  return find_component<pmix::Component>("pmix").connect(
      [](const std::string& message) { fatal("PMIx", "%s", message.c_str()); });
} catch (const Unusable& unusable) {
  fatal("launcher",
        "it speaks PMIx, which cannot be used: %s\n"
        "Or start the job with oshrun --launcher local, with Hydra, or with srun --mpi=pmi2.",
        unusable.what());
}

LauncherConnection connect_by(LaunchProtocol protocol) {
  if (protocol == LaunchProtocol::pmi) return connect_by_pmi();
  if (protocol == LaunchProtocol::pmix) return connect_by_pmix();
  refuse_foreign_launcher();
  return {std::make_unique<NoLauncher>(), 0};
}

}  // namespace

/// Up a tree and back from its root, so that no PE reads more than `kFanIn` values at a level.
std::string ProcessManager::reduce_bytes(const std::string& key, FunctionRef<std::string()> so_far,
                                         FunctionRef<void(const std::string&)> merge) {
  constexpr long kFanIn = 256;
  for (long stride = 1;; stride *= kFanIn) {
    const std::string level = format("%s-%ld", key.c_str(), stride);
    if (rank() % stride == 0) publish(level, so_far());
    fence();
    if (stride >= size()) return look_up(0, level);
    if (rank() % (stride * kFanIn) != 0) continue;
    const long end = std::min<long>(size(), rank() + stride * kFanIn);
    for (long child = rank() + stride; child < end; child += stride) {
      merge(look_up(static_cast<int>(child), level));
    }
  }
}

bool ProcessManager::is_present() { return offered_protocol() != LaunchProtocol::none; }

std::unique_ptr<ProcessManager> ProcessManager::connect() {
  const LaunchProtocol protocol = offered_protocol();
  LauncherConnection connection = connect_by(protocol);
  note_application(connection);
  if (protocol != LaunchProtocol::none) keep_children_out_of_job();
  return std::move(connection.manager);
}

}  // namespace farside
