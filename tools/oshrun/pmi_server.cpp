#include "tools/oshrun/pmi_server.hpp"

#include <array>
#include <utility>

#include "base/pmi_wire.hpp"
#include "base/text.hpp"
#include "tools/oshrun/system.hpp"

namespace farside::oshrun {
namespace {

using pmi::field;
using pmi::make_line;

// Hydra's limits, terminators included, so that what works here works there.
constexpr std::size_t kMaxNameBytes = 256;
constexpr std::size_t kMaxKeyBytes = 64;

void send_what_fits(const Descriptor& socket, std::string& unsent) {
  if (unsent.empty()) return;
  const ssize_t count =
      ::send(socket.get(), unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count >= 0) {
    unsent.erase(0, static_cast<std::size_t>(count));
  } else if (errno != EAGAIN) {
    unsent.clear();
  }
}

}  // namespace

PmiServer::PmiServer(std::size_t pes, EndJob end_job)
    : clients_(pes), end_job_(std::move(end_job)) {
  // MPICH's clients learn from this that all PEs share a node.
  values_.emplace("PMI_process_mapping", format("(vector,(0,1,%zu))", pes));
}

Descriptor PmiServer::connect(std::size_t pe, std::size_t application) {
  Ends ends = make_socket_pair();
  clients_[pe].socket = std::move(ends.near);
  clients_[pe].application = application;
  return std::move(ends.far);
}

void PmiServer::reconnect(std::size_t pe, Descriptor socket) {
  if (pe >= clients_.size()) return;
  Client& client = clients_[pe];
  if (client.exited || client.stage == Stage::kInitialized) return;
  client.stage = Stage::kInitialized;
  client.socket = std::move(socket);
  client.received.clear();
  client.unsent = make_line("initack");
}

pollfd PmiServer::interest(std::size_t pe) const {
  const Client& client = clients_[pe];
  return {client.socket.get(), static_cast<short>(client.unsent.empty() ? POLLIN : POLLOUT), 0};
}

void PmiServer::serve(std::size_t pe) {
  Client& client = clients_[pe];
  // A PE that does not read its answers gets no more, which bounds what is kept for it.
  if (client.unsent.empty()) receive(pe);
  send_what_fits(client.socket, client.unsent);
}

void PmiServer::disconnect(std::size_t pe) {
  Client& client = clients_[pe];
  // The PE's children may have the socket too, and must not keep this loop going.
  ::shutdown(client.socket.get(), SHUT_RD);
  while (receive(pe)) client.unsent.clear();
  client.socket = {};
  client.exited = true;
}

std::vector<std::size_t> PmiServer::absent_from_barrier() const {
  std::vector<std::size_t> absent;
  for (std::size_t pe = 0; pe < clients_.size(); ++pe) {
    if (!is_in_barrier(pe)) absent.push_back(pe);
  }
  return absent;
}

std::optional<std::size_t> PmiServer::missed_at_barrier() const {
  if (in_barrier_ == 0) return std::nullopt;
  for (std::size_t pe = 0; pe < clients_.size(); ++pe) {
    if (clients_[pe].exited && !clients_[pe].in_barrier) return pe;
  }
  return std::nullopt;
}

bool PmiServer::receive(std::size_t pe) {
  Client& client = clients_[pe];
  std::array<char, pmi::kMaxLineBytes> block;
  const ssize_t count = ::recv(client.socket.get(), block.data(),
                               block.size() - client.received.size(), MSG_DONTWAIT);
  if (count <= 0) {
    if (count == 0 || errno != EAGAIN) client.socket = {};
    return false;
  }
  client.received.append(block.data(), static_cast<std::size_t>(count));
  for (std::size_t end = 0; (end = client.received.find('\n')) != std::string::npos;) {
    client.unsent += answer(pe, std::string_view(client.received).substr(0, end));
    client.received.erase(0, end + 1);
  }
  if (client.received.size() == pmi::kMaxLineBytes) {
    reject(pe, format("a PMI line of more than %zu bytes", pmi::kMaxLineBytes));
  }
  return true;
}

std::string PmiServer::answer(std::size_t pe, std::string_view line) {
  Client& client = clients_[pe];
  const std::string_view command = field(line, "cmd").value_or("");
  if (command == "put") return put(line);
  if (command == "get") return get(line);
  if (command == "init") {
    client.stage = Stage::kInitialized;
    const char* code = field(line, "pmi_version") == "1" ? "0" : "-1";
    return make_line("response_to_init",
                     {{"pmi_version", "1"}, {"pmi_subversion", "1"}, {"rc", code}});
  }
  if (command == "get_maxes") {
    return make_line("maxes", {{"kvsname_max", std::to_string(kMaxNameBytes)},
                               {"keylen_max", std::to_string(kMaxKeyBytes)},
                               {"vallen_max", std::to_string(pmi::kMaxValueBytes)}});
  }
  if (command == "get_appnum") {
    return make_line("appnum", {{"appnum", std::to_string(client.application)}});
  }
  if (command == "get_my_kvsname") {
    return make_line("my_kvsname", {{"kvsname", format("oshrun_%d", ::getpid())}});
  }
  if (command == "get_universe_size") {
    return make_line("universe_size", {{"size", std::to_string(clients_.size())}});
  }
  if (command == "finalize") {
    client.stage = Stage::kFinalized;
    return make_line("finalize_ack");
  }

  if (command == "barrier_in" && !client.in_barrier) {
    enter_barrier(client);
  } else if (command == "abort") {
    // The exit itself follows, and is reported with the PE's number.
    if (field(line, "cause") == "exit") return "";
    const auto code = parse_integer(field(line, "exitcode").value_or(""));
    end_job_(static_cast<int>(code.value_or(1) & 0xff), "");
  } else {
    reject(pe, format("the unexpected PMI line '%.80s'", std::string(line).c_str()));
  }
  return "";
}

std::string PmiServer::put(std::string_view line) {
  const auto key = field(line, "key");
  const auto value = field(line, "value");
  if (!key || !value || key->size() >= kMaxKeyBytes || value->size() >= pmi::kMaxValueBytes) {
    return make_line("put_result", {{"rc", "-1"}, {"msg", "bad_key_or_value"}});
  }
  values_[std::string(*key)] = *value;
  return make_line("put_result", {{"rc", "0"}, {"msg", "success"}});
}

std::string PmiServer::get(std::string_view line) const {
  const auto found = values_.find(field(line, "key").value_or(""));
  if (found == values_.end()) {
    return make_line("get_result", {{"rc", "-1"}, {"msg", "key_not_found"}, {"value", "unknown"}});
  }
  return make_line("get_result", {{"rc", "0"}, {"msg", "success"}, {"value", found->second}});
}

void PmiServer::enter_barrier(Client& client) {
  client.in_barrier = true;
  if (++in_barrier_ < clients_.size()) return;
  in_barrier_ = 0;
  has_passed_a_barrier_ = true;
  for (Client& waiter : clients_) {
    waiter.in_barrier = false;
    waiter.unsent += make_line("barrier_out");
    send_what_fits(waiter.socket, waiter.unsent);
  }
}

void PmiServer::reject(std::size_t pe, const std::string& what) {
  end_job_(1, format("PE %zu sent %s.", pe, what.c_str()));
}

}  // namespace farside::oshrun
