// What the messenger asks of a network.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "base/function_ref.hpp"
#include "transport/transport.hpp"

namespace farside {

/// Every call is thread safe, and none waits or polls.
class Fabric {
 public:
  static constexpr std::size_t kLeastMaxMessageBytes = 8128;

  /// Such as "verbs on mlx5_0:1".
  virtual std::string description() const = 0;
  virtual bool is_on_sockets() const = 0;
  virtual bool has_rdma() const = 0;
  virtual std::size_t max_message_bytes() const = 0;

  /// Has `fill` write the message into its packet, aligned to 8 bytes. False if there is no room.
  virtual bool try_send(unsigned stream, int pe, std::size_t bytes,
                        FunctionRef<void(std::byte*)> fill, Dispatch dispatch) = 0;
  virtual void send_packed(unsigned stream) = 0;

  /// Sends to the peers that this PE has exchanged packets with, if they have room. From now on, a
  /// broken connection is no fault.
  virtual void say_farewell(Bytes message) = 0;

  /// Has the progress thread poll, and call `Receiver::serve`, within about a millisecond.
  virtual void poll_soon() = 0;
  /// The same within microseconds, for a program that is leaving the library with tasks under way.
  virtual void take_over() = 0;

  /// From now on, a stream that a further thread is the first to use gets a channel of its own. The
  /// others share channel 0, which has the eager rings and one connection to each peer.
  virtual void expect_threads() = 0;
  /// The one that carries the stream's messages.
  virtual Channel& channel_of(unsigned stream) = 0;

  /// Null if the memory cannot be registered.
  virtual std::unique_ptr<Exposure> expose(Span memory, Exposed use) = 0;

 protected:
  ~Fabric() = default;
};

}  // namespace farside
