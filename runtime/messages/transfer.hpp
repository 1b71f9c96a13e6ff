// What the layers above give a stream: transfers, tasks, and handlers for active messages.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/export.hpp"
#include "runtime/messages/payload.hpp"
#include "runtime/messages/protocol.hpp"

namespace farside {

/// How a transfer has ended. Only a receive has the rest.
struct Receipt {
  enum class Outcome : std::uint8_t { whole, truncated, cancelled };

  Outcome outcome = Outcome::whole;
  std::int32_t source = Envelope::kAnySource;
  std::int32_t tag = Envelope::kAnyTag;
  std::size_t bytes = 0;
  std::size_t lost_bytes = 0;  ///< Those of a truncated message that did not fit.
};

/// Passes a note from a send to its receive, with the ready-to-send. Its calls come with the stream
/// locked, on any thread.
class FARSIDE_CORE_API Annotator {
 public:
  virtual Bytes note() const { return {}; }
  /// At the match, before the send can finish.
  virtual void take_note(Bytes /*note*/) {}
  /// The send has reached a PE that has called `Stream::decline_noted`, and no receive there.
  virtual void decline() {}

 protected:
  ~Annotator() = default;
};

/// A send or a receive. It stays in place from its start until it has finished.
class FARSIDE_CORE_API Transfer {
 public:
  /// With the stream locked, on any thread. It may start transfers, and end this one's life.
  virtual void finish(const Receipt& receipt) = 0;

  Envelope envelope{};
  Payload data;
  int pe = 0;                   ///< Where a send goes.
  bool is_synchronous = false;  ///< The send finishes only once it is matched.
  /// If it is `waking`, so is a receive's last word to its sender.
  Dispatch dispatch = Dispatch::now;
  Annotator* annotator = nullptr;  ///< A send that has one must be synchronous.

  // The stream's.
  Bins<Transfer>::Link link{};
  std::uint64_t posting = 0;
  std::uint64_t rendezvous = 0;

 protected:
  ~Transfer() = default;
};

/// What one turn of some work has come to.
struct Advance {
  bool has_moved = false;
  bool is_done = false;
  bool must_poll = false;  ///< It waits for something that will not wake it.
};

/// Work that goes on whenever one of the program's threads polls. It may call the program, unless
/// it has been started in the background.
class FARSIDE_CORE_API Task {
 public:
  /// With no lock held, on one thread at a time. It never waits.
  virtual Advance advance() = 0;
  /// With the stream locked. It may end the task's life.
  virtual void finish() = 0;

  /// Whether the progress thread advances it too.
  bool is_in_background() const { return is_in_background_; }

 protected:
  ~Task() = default;

 private:
  friend class Messenger;
  friend class Stream;

  enum class State : std::uint8_t { blocked, queued, running, woken };
  State state_ = State::blocked;
  bool is_in_background_ = false;
};

/// What a schedule needs of a stream. The last three are called with it locked.
class FARSIDE_CORE_API Port {
 public:
  virtual void lock() = 0;
  virtual void unlock() = 0;
  virtual void send(Transfer& send) = 0;
  virtual void receive(Transfer& receive) = 0;
  /// Has the task advance again.
  virtual void wake(Task& task) = 0;

 protected:
  ~Port() = default;
};

/// Takes the active messages of one context. Both calls come with the stream locked, on any thread.
class FARSIDE_CORE_API Handler {
 public:
  virtual void handle(const Header& header, Bytes body) = 0;

  /// After `Stream::retry_later`, at each poll until it returns true.
  virtual bool retry() { return true; }

 protected:
  ~Handler() = default;
};

}  // namespace farside
