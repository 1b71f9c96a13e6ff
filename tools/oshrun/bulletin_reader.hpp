// oshrun's side of the bulletin. A PE may have written anything there.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "base/call_site.hpp"
#include "base/descriptor.hpp"
#include "base/pinned.hpp"

namespace farside::oshrun {

/// A copy of a thread's notice, whose texts are safe to print.
struct PostedWait {
  std::uint64_t id;
  std::uint64_t looks;
  bool may_be_judged;
  std::string routine;
  std::string awaited;
  CallSite site;
};

struct PostedColumn {
  pid_t process = 0;                  ///< 0 until the PE has had a long wait.
  std::map<pid_t, PostedWait> waits;  ///< By thread.
};

class BulletinReader : Pinned {
 public:
  /// Makes the file, and names it in the environment. Where a limit forbids that, it stays blank.
  explicit BulletinReader(std::size_t pes);
  ~BulletinReader();

  PostedColumn read(std::size_t pe);

 private:
  std::size_t bytes_;
  Descriptor file_;
  std::byte* memory_ = nullptr;  ///< Mapped at the first read.
};

/// With a question mark for each character that could steer a terminal.
std::string printable(std::string text);

}  // namespace farside::oshrun
