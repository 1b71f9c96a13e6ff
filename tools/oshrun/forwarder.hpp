// Copies the PEs' output to one of oshrun's own descriptors.
#pragma once

#include <cstddef>
#include <future>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "tools/oshrun/line_merger.hpp"
#include "tools/oshrun/system.hpp"

namespace farside::oshrun {

/// It has a thread of its own, so a reader that stalls holds up only the PEs that write to it.
class Forwarder {
 public:
  Forwarder(int sink, std::size_t pes, const std::string& tag);
  Forwarder(const Forwarder&) = delete;
  Forwarder& operator=(const Forwarder&) = delete;
  ~Forwarder();

  /// The end that the next PE writes to.
  Descriptor connect();

  /// Call it after the last fork.
  void start();

  /// Puts oshrun's own lines among the PEs'. It never waits for the reader.
  void say(const std::string& lines);

  /// No more will be written. `last_words` follow the PEs' output, on a line of their own.
  void finish(const std::string& last_words);

  /// Becomes readable when, after `finish`, everything has been written.
  int done() const { return link_.near.get(); }

  /// False for a file, where a slow write always ends, and whoever reads it expects all of it.
  bool has_reader() const { return !S_ISREG(file_behind(sink_).st_mode); }

  /// Lets this sink's reader see its end, while oshrun waits for the other's.
  void release_sink_if_done() const;

  /// Waits until it is done, and gives the errno of a write that failed, or 0.
  int result() { return thread_.get(); }

 private:
  void forward_until_finished(int link);
  void forward_the_rest();
  void write_own_lines(std::string& lines);
  bool read_from(std::size_t pe);
  void close_source(std::size_t pe);
  void write(std::string_view bytes);

  /// This clock stands still during writes, so that a slow reader makes no line look abandoned.
  Time now() const { return Clock::now() - time_writing_; }

  int sink_;
  std::vector<Descriptor> sources_;
  LineMerger merger_;
  Ends link_ = make_socket_pair();  ///< The far end is the thread's.
  std::mutex mutex_;                ///< For the next two.
  std::string said_;
  std::string last_words_;
  Clock::duration time_writing_{};
  int error_ = 0;
  std::future<int> thread_;
};

}  // namespace farside::oshrun
