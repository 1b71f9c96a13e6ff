// Holds back other threads' writes to the executable's variables while they are being moved.
#pragma once

#include "base/background_thread.hpp"
#include "memheap/executable.hpp"

namespace farside {

/// Makes the variables read-only. A thread that writes to one faults, and tries again until the
/// owner has mapped writable pages over it. The owner must write to none meanwhile.
class WriteFreeze : Pinned {
 public:
  explicit WriteFreeze(const Executable& executable);
  ~WriteFreeze();

 private:
  BlockedSignals blocked_;
};

}  // namespace farside
