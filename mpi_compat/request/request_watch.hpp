// What check=full does at each step that the program takes with a request.
#pragma once

#include <utility>

#include "base/pinned.hpp"

namespace farside::mpi {

struct Request;

/// Each start is followed by at most one of the two ends. All three come inside the program's own
/// call, with no lock held. The destructor may run under the stream's lock, on any thread.
class RequestWatch : Pinned {
 public:
  virtual ~RequestWatch() = default;

  void start() {
    is_running_ = true;
    on_start();
  }
  void complete(const Request& request) {
    if (std::exchange(is_running_, false)) on_completion(request);
  }
  void abandon() {
    if (std::exchange(is_running_, false)) on_abandonment();
  }

 private:
  /// Before the operation begins.
  virtual void on_start() {}
  /// A wait or a test is about to tell the program that it is complete.
  virtual void on_completion(const Request& /*request*/) {}
  /// The program has freed the request, and so will never be told.
  virtual void on_abandonment() {}

  bool is_running_ = false;
};

}  // namespace farside::mpi
