// A launcher's replies, as a PE reads them.
#include "base/pmi_client.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <cstdlib>
#include <string>

#include "tests/fuzz/harness.hpp"
#include "tools/oshrun/system.hpp"

namespace farside::test {

void fuzz(std::string_view input) {
  const oshrun::Ends ends = oshrun::make_socket_pair();
  const auto reply = [&](std::string_view text) {
    check(::write(ends.near.get(), text.data(), text.size()) == std::ssize(text), "it is sent");
  };
  // Nobody reads the requests, so a client that makes too many must fail and not wait.
  ::fcntl(ends.far.get(), F_SETFL, O_NONBLOCK);
  ::setenv("PMI_RANK", "0", 1);
  ::setenv("PMI_SIZE", "2", 1);
  reply("cmd=response_to_init rc=0\ncmd=my_kvsname kvsname=job\ncmd=appnum appnum=0\n");
  const auto client = pmi::connect_client(Descriptor(::dup(ends.far.get()))).manager;

  reply(input);
  ::shutdown(ends.near.get(), SHUT_WR);
  const bool has_stopped = is_refused([&] {
    for (std::size_t round = 0; round <= input.size(); ++round) {
      check(2 * client->look_up(1, "key").size() <= input.size(), "a value comes from the input");
      client->publish("key", "value");
      client->fence();
    }
  });
  check(has_stopped, "the end of the replies is an error");
}

}  // namespace farside::test
