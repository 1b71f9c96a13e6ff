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

/// A bounded active message. Those from one PE to another are reliable and ordered.
struct Message {
  enum class Kind : std::uint8_t { collective, letter, claim, global_exit, last = global_exit };

  Kind kind;
  std::uint64_t tag;
  Bytes payload;
};

class Receiver {
 public:
  /// The payload lasts only for the call, which must neither wait nor send.
  virtual void deliver(int source, const Message& message) = 0;

 protected:
  ~Receiver() = default;
};

/// Every call is thread safe.
class Transport : Pinned {
 public:
  virtual ~Transport() = default;

  virtual std::size_t max_payload() const = 0;

  /// Copies the message. Returns false if there is no room: drive progress, and try again.
  virtual bool try_send(int pe, const Message& message) = 0;

  /// Handles what has arrived or completed, and returns whether anything had.
  virtual bool progress() = 0;
};

/// When the caller gets its local buffer back.
enum class Buffer : bool { on_return, after_flush };

/// One stream of one-sided operations, with its own order and completion. Every call is thread
/// safe, and drives progress while it waits.
class Channel : Pinned {
 public:
  virtual ~Channel() = default;

  virtual void put(int pe, SymmetricAddress dest, const void* source, std::size_t bytes,
                   Buffer buffer) = 0;
  virtual void get(int pe, void* dest, SymmetricAddress source, std::size_t bytes,
                   Buffer buffer) = 0;

  /// The local buffer is free on return.
  virtual void put_strided(int pe, SymmetricAddress dest, const void* source,
                           const Strided& shape) = 0;
  virtual void get_strided(int pe, void* dest, SymmetricAddress source, const Strided& shape) = 0;

  /// `fetched` is null, or takes the word's earlier value.
  virtual void atomic(int pe, SymmetricAddress word, const AtomicRequest& request, void* fetched,
                      Buffer buffer) = 0;

  /// Updates made so far reach each peer, or the one peer, before later ones do.
  virtual void fence() = 0;
  virtual void fence(int pe) = 0;

  /// Returns when all operations so far, or those on one peer, are complete at both ends.
  virtual void flush() = 0;
  virtual void flush(int pe) = 0;

  /// A hint that many small updates follow, so that even the first should wait for company.
  virtual void expect_batch(bool expected) = 0;
};

}  // namespace farside
