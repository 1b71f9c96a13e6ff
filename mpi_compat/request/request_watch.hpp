// What check=full does at each step that the program takes with a request.
#pragma once

#include <list>
#include <string>
#include <utility>

#include "base/pinned.hpp"
#include "runtime/job/program_call.hpp"
#include "runtime/messages/transfer.hpp"

namespace farside::mpi {

struct Request;

/// Each start is followed by at most one of the two ends. All three come inside the program's own
/// call, with no lock held. The destructor may run under the stream's lock, on any thread.
class RequestWatch : public Annotator, Pinned {
 public:
  RequestWatch();
  virtual ~RequestWatch();

  /// Ends the job if a request has never been completed, and warns of those never freed.
  static void report_leftovers();

  /// The one that has last started the request, or else made it.
  const ProgramCall& call() const { return started_by_; }
  /// What a deadlock report adds to what the request waits for.
  virtual std::string remark() const { return ""; }
  /// The program has asked to cancel this run.
  virtual void note_cancel() {}

  void start();
  void complete(const Request& request) {
    if (std::exchange(is_running_, false)) on_completion(request);
  }
  void abandon() {
    is_freed_ = true;
    if (std::exchange(is_running_, false)) on_abandonment();
  }

 private:
  /// Before the operation begins.
  virtual void on_start() {}
  /// A wait or a test is about to tell the program that it is complete.
  virtual void on_completion(const Request& /*request*/) {}
  /// The program has freed the request, and so will never be told.
  virtual void on_abandonment() {}

  const ProgramCall made_by_;
  ProgramCall started_by_ = made_by_;
  std::list<RequestWatch*>::iterator entry_;
  bool is_running_ = false;
  bool is_freed_ = false;
  bool is_reported_ = false;
};

}  // namespace farside::mpi
