// The requests of two PEs, as oshrun reads them. A '|' passes the turn, even within a line.
#include "tools/oshrun/pmi_server.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/pmi_wire.hpp"
#include "base/text.hpp"
#include "tests/fuzz/harness.hpp"
#include "tools/oshrun/system.hpp"

namespace farside::test {
namespace {

void note_end(int status, const std::string& message) {
  check(status >= 0 && status <= 255, "the status is one that a process can have");
  check(message.size() < 200, "the message is short");
}

void check_replies(std::string_view replies) {
  check(replies.empty() || replies.ends_with('\n'), "every reply is whole");
  for (const std::string_view line : split(replies, '\n')) {
    check(line.starts_with("cmd=") && line.size() < pmi::kMaxLineBytes, "a client can read it");
  }
}

}  // namespace

void fuzz(std::string_view input) {
  oshrun::PmiServer server(2, note_end);
  const std::array sockets{server.connect(0), server.connect(1)};
  std::array<std::string, 2> replies;
  const auto serve = [&](std::size_t pe) {
    for (pollfd interest = server.interest(pe); ::poll(&interest, 1, 0) > 0;
         interest = server.interest(pe)) {
      server.serve(pe);
      std::array<char, 4096> block;
      for (ssize_t count = 0;
           (count = ::recv(sockets[pe].get(), block.data(), block.size(), MSG_DONTWAIT)) > 0;) {
        replies[pe].append(block.data(), static_cast<std::size_t>(count));
      }
    }
  };

  for (std::size_t pe = 0; !input.empty(); pe = 1 - pe) {
    const std::string_view turn = input.substr(0, input.find('|'));
    input.remove_prefix(std::min(turn.size() + 1, input.size()));
    ::send(sockets[pe].get(), turn.data(), turn.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    // The last words are left for `disconnect`.
    if (!input.empty()) serve(pe);
  }
  for (std::size_t pe = 0; pe < 2; ++pe) {
    server.disconnect(pe);
    check_replies(replies[pe]);
  }
}

}  // namespace farside::test
