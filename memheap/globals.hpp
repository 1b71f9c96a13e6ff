// Moves the executable's variables into shared memory, at their own addresses, so that the node's
// other PEs reach them by load and store. They stay there until the process ends. A forked child
// gets a private copy.
#pragma once

#include <optional>

#include "base/pinned.hpp"
#include "memheap/executable.hpp"
#include "memheap/shared_file.hpp"

namespace farside {

/// Not thread safe.
class Globals : Pinned {
 public:
  /// The first call installs the fork handlers.
  static Globals& of_process();

  const Executable& executable() const { return executable_; }
  Span variables() const { return executable_.variables; }

  /// Of the file, which is made if there is none. It is empty until the move. Then it holds a copy
  /// of the relocated constants, and after that the variables.
  int descriptor();

  bool have_moved();
  /// Does nothing if they have moved.
  void move_to_file();
  /// After the move.
  void copy_relocated_to_file();

 private:
  Globals();

  static void copy_for_child();
  static void drop_copy();
  static void adopt_copy();

  const Executable executable_ = Executable::inspect();
  std::optional<SharedFile> file_;  ///< Empty if another copy of the library has made it.
  int descriptor_ = -1;
  bool is_mover_ = false;  ///< This copy of the library has moved them, and so handles a fork.
};

}  // namespace farside
