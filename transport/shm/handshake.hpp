// How the PEs of one node find each other and hand over their memory.
//
// They all try to bind one abstract Unix socket name. That name space belongs to a kernel and a
// network namespace, which is exactly what makes a node, so no table of hosts is needed. Whoever
// wins gathers the others' descriptors and gives everybody all of them.
#pragma once

#include <sched.h>
#include <sys/resource.h>

#include <functional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/pinned.hpp"
#include "memheap/globals.hpp"

namespace farside::shm {

struct Card {
  int pe;
  int unused;  ///< Valgrind objects to sending padding.
  cpu_set_t processors;
  Executable::Summary executable;
};

struct Neighbour {
  Card card;
  Descriptor pool;
  Descriptor globals;
};

class Handshake : Pinned {
 public:
  /// As the process manager's.
  using Fence = std::function<void(const std::function<void()>& meanwhile)>;

  /// Collective over the PEs of `fence`. They meet if they are on one node and give one `place`.
  ///
  /// A host that dies frees the name, and a late PE then takes itself for a node of its own. So a
  /// further fence, which the dead one never comes to, must precede any talk with other PEs.
  Handshake(int pe, const Fence& fence, const std::string& place, int pool, Globals& globals);
  ~Handshake();

  /// In PE order, this PE included.
  std::vector<Neighbour>& neighbours() { return neighbours_; }

 private:
  void meet(const Fence& fence, const std::string& place);
  void host(const Fence& fence, const Descriptor& listener);
  void attend(const Fence& fence, const Descriptor& connection);

  rlimit descriptor_limit_{};  ///< The program's, which is lifted while this object lives.
  std::vector<Neighbour> neighbours_;
};

}  // namespace farside::shm
