// Moves the executable's variables into shared memory, at their own addresses, so that the node's
// other PEs reach them by load and store. They stay there until the process ends. A forked child
// gets a private copy.
#pragma once

#include <optional>

#include "base/pinned.hpp"
#include "memheap/executable.hpp"
#include "memheap/shared_file.hpp"

namespace farside {

class Globals : Pinned {
 public:
  /// Moves them, unless that is done. Not thread safe.
  static const Globals& share();

  const Executable& executable() const { return executable_; }
  Span variables() const { return executable_.variables; }
  int descriptor() const { return descriptor_; }

 private:
  Globals();
  void move_to_file();

  static void copy_for_child();
  static void drop_copy();
  static void adopt_copy();

  const Executable executable_ = Executable::inspect();
  std::optional<SharedFile> file_;  ///< Empty if another copy of the library has moved them.
  int descriptor_ = -1;
};

}  // namespace farside
