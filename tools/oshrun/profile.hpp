// --profile: has each PE load the profiler, and reports on the records that they leave.
#pragma once

#include <filesystem>
#include <string>

#include "base/pinned.hpp"

namespace farside::oshrun {

/// Owns a new folder for the records, beside the page, where all nodes can probably write.
class Profile : Pinned {
 public:
  /// An empty `page` asks for the usual name. Refuses one that cannot be written.
  Profile(const std::string& program, const std::string& page);
  ~Profile();

  /// Prints the table and writes the page. Returns false, having said why, if it cannot.
  bool report() const;

 private:
  std::string program_;
  std::filesystem::path page_;
  std::string folder_;
};

/// For a process that is about to become a PE. It does nothing unless the job is profiled.
void preload_profiler();

}  // namespace farside::oshrun
