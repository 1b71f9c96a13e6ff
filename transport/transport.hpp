// What the layers above ask of a transport. A peer whose memory is mapped needs only messages;
// `DirectMap` gives the rest. Any other peer is reached through a `Channel`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/pinned.hpp"
#include "memheap/segments.hpp"
#include "transport/atomic.hpp"
#include "transport/copy.hpp"

namespace farside {

using Bytes = std::span<const std::byte>;

/// Messages are ordered within a stream, and streams share no lock.
inline constexpr unsigned kStreams = 16;

enum class Dispatch : std::uint8_t {
  packed,  ///< May wait for company. It leaves when the PE polls, or within 0.5 ms.
  now,     ///< Leaves at once, with whatever is packed before it, for a PE that will poll.
  waking,  ///< The same, and the target handles it even if its program computes.
};

/// Its calls may send, and start operations. They never wait or poll.
class Receiver {
 public:
  /// The message is aligned to 8 bytes, and lasts for the call. Any thread that polls may call.
  virtual void deliver(Bytes message) = 0;

  /// The progress thread calls it when it has been asked to poll, with no lock of the network's.
  virtual void serve() = 0;

  /// While it has, the progress thread advances them, with no lock, unless the program polls.
  virtual bool has_tasks() const { return false; }
  /// Returns whether there was anything to do.
  virtual bool advance_tasks() { return false; }

 protected:
  ~Receiver() = default;
};

enum class Exposed : std::uint8_t {
  for_one_transfer,  ///< Peers read it. On a device without RDMA, they also write it.
  lasting,           ///< They read it, write it and do atomics on it.
};

/// Keeps a range of this PE's memory, of any kind, reachable by peers.
class Exposure : Pinned {
 public:
  virtual ~Exposure() = default;

  /// Of its first byte, for any peer's `Channel`.
  virtual SymmetricAddress address() const = 0;
  /// For `Channel::start_get` and `start_put`. It holds the key, if that saves a round trip.
  virtual Bytes descriptor() const = 0;
};

/// Local: the buffers here are free, and hold what was fetched. Remote: updates are visible too.
enum class Completion : bool { local, remote };

/// Those of one channel and peer complete in order. 0 is always complete.
using Ticket = std::uint64_t;

/// When the caller gets its local buffer back.
enum class Buffer : bool { on_return, after_flush };

/// One stream of one-sided operations, with its own order and completion. Every call is thread
/// safe, and drives progress while it waits. A call waits only for a buffer that it must give back
/// on return, or when too much is queued for the peer.
class Channel : Pinned {
 public:
  virtual ~Channel() = default;

  virtual void put(int pe, SymmetricAddress dest, const void* source, std::size_t bytes,
                   Buffer buffer) = 0;
  /// A put that is not empty, and then an add or a set on `word`, of 8 bytes. The set is a plain
  /// write, and so atomic only with other sets and with reads.
  virtual void put_with_signal(int pe, SymmetricAddress dest, const void* source, std::size_t bytes,
                               Buffer buffer, SymmetricAddress word,
                               const AtomicRequest& update) = 0;
  virtual void get(int pe, void* dest, SymmetricAddress source, std::size_t bytes,
                   Buffer buffer) = 0;

  /// The local buffer is free on return.
  virtual void put_strided(int pe, SymmetricAddress dest, const void* source,
                           const Strided& shape) = 0;
  virtual void get_strided(int pe, void* dest, SymmetricAddress source, const Strided& shape) = 0;

  /// `fetched` is null, or takes the word's earlier value.
  virtual void atomic(int pe, SymmetricAddress word, const AtomicRequest& request, void* fetched,
                      Buffer buffer) = 0;

  /// Updates made so far reach each peer, or the one peer, before later updates and messages do.
  virtual void fence() = 0;
  virtual void fence(int pe) = 0;

  /// Returns when all operations so far, or those on one peer, are complete.
  virtual void flush(Completion completion = Completion::remote) = 0;
  virtual void flush(int pe, Completion completion = Completion::remote) = 0;

  /// A hint that many small updates follow, so that even the first should wait for company.
  virtual void expect_batch(bool expected) = 0;

  // These never wait, and never call a `Receiver`.

  virtual Ticket start_get(int pe, Span dest, Bytes descriptor, std::size_t offset) = 0;
  /// It is complete when `source` is free. Only a fence, and no flush, puts anything after it.
  virtual Ticket start_put(int pe, Bytes descriptor, std::size_t offset, Span source) = 0;
  virtual Ticket start_flush(int pe, Completion completion) = 0;
  virtual bool is_complete(int pe, Ticket ticket) = 0;

  /// Drops the keys of an exposure that has ended. The operations on it are complete.
  virtual void forget(int pe, SymmetricAddress exposed) = 0;
};

}  // namespace farside
