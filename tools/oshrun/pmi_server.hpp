// The process manager's side of the PMI-1 wire protocol: a table of values, and a barrier.
#pragma once

#include <poll.h>

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"

namespace farside::oshrun {

class PmiServer {
 public:
  enum class Stage { kSilent, kInitialized, kFinalized };

  /// Called when a PE aborts, with no message, or when it breaks the protocol.
  using EndJob = std::function<void(int status, const std::string& message)>;

  PmiServer(std::size_t pes, EndJob end_job);

  /// The end that `pe` talks through.
  Descriptor connect(std::size_t pe, std::size_t application = 0);

  /// Takes `socket` in place of the last, unless there is no such PE or a process is that PE now.
  void reconnect(std::size_t pe, Descriptor socket);

  /// What to wait for before `serve` has work.
  pollfd interest(std::size_t pe) const;
  void serve(std::size_t pe);

  /// Serves what `pe` said before it exited.
  void disconnect(std::size_t pe);

  Stage stage(std::size_t pe) const { return clients_[pe].stage; }

  bool is_in_barrier(std::size_t pe) const { return clients_[pe].in_barrier; }
  std::vector<std::size_t> absent_from_barrier() const;
  bool has_passed_a_barrier() const { return has_passed_a_barrier_; }

  /// A PE that has exited, and that others wait for in the barrier.
  std::optional<std::size_t> missed_at_barrier() const;

 private:
  struct Client {
    Descriptor socket;
    std::string received;
    std::string unsent;
    std::size_t application = 0;
    Stage stage = Stage::kSilent;
    bool in_barrier = false;
    bool exited = false;
  };

  bool receive(std::size_t pe);
  std::string answer(std::size_t pe, std::string_view line);
  std::string put(std::string_view line);
  std::string get(std::string_view line) const;
  void enter_barrier(Client& client);
  void reject(std::size_t pe, const std::string& what);

  std::vector<Client> clients_;
  EndJob end_job_;
  std::map<std::string, std::string, std::less<>> values_;
  std::size_t in_barrier_ = 0;
  bool has_passed_a_barrier_ = false;
};

}  // namespace farside::oshrun
