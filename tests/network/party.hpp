// A device with a host of its own, so that one process can play several PEs.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include "transport/device.hpp"

namespace farside::net {

struct Role {
  int pe = 0;
  int pes = 3;
  std::uint64_t secret = 1;
  Site site = {};
};

/// It has the settings of the environment.
class Party final : public Host {
 public:
  explicit Party(const std::string& component, const Role& role = {})
      : role_(role), device(find_component<Component>(component).open(*this)) {}
  ~Party() {
    for (MemoryKey key : keys_) device->deregister_memory(key);
  }

  Site site() const override { return role_.site; }
  const Settings& settings() const override { return settings_; }
  int pe() const override { return role_.pe; }
  int pes() const override { return role_.pes; }
  const Secret& secret() const override { return secret_; }
  Region allocate(std::size_t bytes) override { return allocate(bytes, Reach::own_device); }
  Region allocate(std::size_t bytes, Reach reach) {
    allocated_bytes += bytes;
    const Span memory{memory_.emplace_back(bytes).data(), bytes};
    return {memory, keys_.emplace_back(device->register_memory(memory, reach))};
  }
  void receive(Bytes packet) override { on_packet(packet); }
  void poll_soon() override {}
  void recall(int pe) override { recalls.push_back(pe); }
  void warn(const std::string& message) override { warnings += message; }
  void lose(int /*pe*/, const std::string& cause) override { loss = cause; }
  [[noreturn]] void fail(const std::string& message) override { throw Unusable(message); }

 private:
  Role role_;
  Settings settings_ = Settings::from_environment("test");
  Secret secret_{1, role_.secret};
  std::deque<std::vector<std::byte>> memory_;
  std::vector<MemoryKey> keys_;

 public:
  std::function<void(Bytes)> on_packet = [](Bytes) {};
  std::size_t allocated_bytes = 0;
  std::vector<int> recalls;
  std::string warnings;
  std::string loss;
  std::unique_ptr<Device> device;
  std::string address = device->listen();
};

/// Returns whether `condition` has come to hold within `time`.
inline bool comes_true(const std::function<bool()>& condition,
                       std::chrono::seconds time = std::chrono::seconds(60)) {
  const auto deadline = std::chrono::steady_clock::now() + time;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return true;
}

struct Call {
  Call(Party& from, Party& to)
      : caller(from),
        callee(to),
        queue(from.device->open_queue()),
        endpoint(queue->connect(to.pe(), to.address)) {}

  /// Polls both parties until `condition` holds, the call fails, or `time` is over.
  bool runs_until(const std::function<bool()>& condition,
                  std::chrono::seconds time = std::chrono::seconds(60)) {
    const auto has_outcome = [&] {
      callee.device->poll();
      caller.device->poll();
      return condition() || !caller.loss.empty();
    };
    return comes_true(has_outcome, time) && caller.loss.empty();
  }
  bool connects(std::chrono::seconds time = std::chrono::seconds(60)) {
    return runs_until([&] { return endpoint->is_connected(); }, time);
  }

  void post(Request request) {
    request.token = this;
    endpoint->post(request);
    queue->ring();
    ++unfinished;
  }
  bool has_finished() {
    std::array<void*, 16> tokens;
    return (unfinished -= queue->poll(tokens)) == 0;
  }

  Party& caller;
  Party& callee;
  std::unique_ptr<Queue> queue;
  std::unique_ptr<Endpoint> endpoint;
  std::size_t unfinished = 0;
};

}  // namespace farside::net
