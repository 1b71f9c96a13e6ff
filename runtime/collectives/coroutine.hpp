// Work that reads from top to bottom, though it stops wherever it would wait.
#pragma once

#include <coroutine>
#include <exception>
#include <type_traits>
#include <utility>

#include "base/waiting.hpp"
#include "runtime/messages/transfer.hpp"

namespace farside {

/// It may `co_await` anything that has an `advance`, such as a schedule or another coroutine.
/// Awaiting one of those gives what that has returned.
class Coroutine {
 public:
  struct promise_type {
    template <class Work>
    struct Awaiter {
      bool await_ready() { return work.advance().is_done; }
      void await_suspend(std::coroutine_handle<promise_type> handle) {
        handle.promise().awaited = &work;
        handle.promise().advance = [](void* it) { return static_cast<Work*>(it)->advance(); };
      }
      auto await_resume() {
        if constexpr (std::is_same_v<Work, Coroutine>) return work.result();
      }

      Work& work;
    };

    template <class Work>
    Awaiter<std::remove_reference_t<Work>> await_transform(Work&& work) {
      return {work};
    }
    Coroutine get_return_object() { return Coroutine(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_value(bool value) { result = value; }
    void unhandled_exception() { std::terminate(); }

    void* awaited = nullptr;
    Advance (*advance)(void* awaited) = nullptr;
    bool result = false;
  };

  Coroutine(Coroutine&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Coroutine() {
    if (handle_) handle_.destroy();
  }

  Advance advance() {
    if (const promise_type& promise = handle_.promise(); promise.awaited) {
      const Advance inner = promise.advance(promise.awaited);
      if (!inner.is_done) return inner;
    }
    handle_.resume();
    return {true, handle_.done(), true};
  }
  bool result() const { return handle_.promise().result; }

 private:
  using Handle = std::coroutine_handle<promise_type>;

  explicit Coroutine(Handle handle) : handle_(handle) {}

  Handle handle_;
};

/// Advances `work` to its end. The wait is idle only while that is.
template <class Work>
void drive(Progress& progress, Work& work) {
  for (Advance last = work.advance(); !last.is_done;) {
    wait_for(progress, [&] { return last = work.advance(), last.has_moved || last.is_done; });
  }
}

}  // namespace farside
