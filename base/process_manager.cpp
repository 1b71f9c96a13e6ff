#include "base/process_manager.hpp"

#include <cstdlib>
#include <map>

#include "base/pmi_client.hpp"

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

}  // namespace

bool ProcessManager::is_present() { return std::getenv("PMI_FD") != nullptr; }

std::unique_ptr<ProcessManager> ProcessManager::connect() {
  if (is_present()) return pmi::connect_client();
  return std::make_unique<NoLauncher>();
}

}  // namespace farside
