// Gives a PE a new connection to the PMI server, when a wrapper has closed the first.
#pragma once

#include <poll.h>

#include <vector>

#include "base/descriptor.hpp"
#include "tools/oshrun/pmi_server.hpp"

namespace farside::oshrun {

/// Its socket's file is deleted at once. The one way to it is through oshrun's descriptors in
/// /proc, which the kernel closes to other users.
class PmiListener {
 public:
  /// Names the socket in the environment. Without a temporary folder there is none.
  PmiListener();

  void add_interests(std::vector<pollfd>& watched) const;
  void serve(PmiServer& server);

 private:
  Descriptor socket_;
  Descriptor file_;
  std::vector<Descriptor> callers_;  ///< Those that have not yet said which PE they are.
};

}  // namespace farside::oshrun
