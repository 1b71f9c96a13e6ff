// A set of PEs that run collectives together: what a team, an active set and a communicator share.
#pragma once

#include <cstdint>
#include <memory>

#include "base/export.hpp"
#include "runtime/call_log.hpp"
#include "runtime/collectives.hpp"
#include "runtime/pe_list.hpp"

namespace farside {

class Job;

class FARSIDE_PRIVATE Group {
 public:
  /// Collective over `pes`, which include this PE. They all give the same `id`, and no other live
  /// group that shares two of them has it. Making a group cannot fail, and ending one is local.
  Group(Job& job, PeList pes, std::uint64_t id);

  Job& job() const { return *job_; }
  const PeList& pes() const { return pes_; }
  int size() const { return pes_.size(); }
  int rank() const { return rank_; }
  std::uint64_t id() const { return id_; }
  Collectives& collectives() const { return *collectives_; }
  CallLog& log() { return log_; }

 private:
  Job* job_;
  PeList pes_;
  int rank_;
  std::uint64_t id_;
  std::unique_ptr<Collectives> collectives_;
  CallLog log_;
};

}  // namespace farside
