// The collectives on teams and active sets: each checks its arguments and hands over to the group.
#pragma once

#include <cstddef>

#include "shmem/arguments.hpp"
#include "shmem/ordering.hpp"
#include "shmem/race_events.hpp"
#include "shmem/requests.hpp"

namespace farside::shmem {

enum class RootDest : bool { untouched, updated };

/// Every operation returns 0, which is the team routines' result.
class CollectiveCall {
 public:
  CollectiveCall(Routine routine, shmem_team_t team) noexcept
      : routine_(routine), group_(*library(routine).team(routine, team).group) {}
  /// Its `sync`, `broadcast`, `fcollect`, `alltoall` or `reduce` only starts, and gives a request.
  CollectiveCall(Routine routine, shmem_team_t team, shmemx_req_h* request) noexcept
      : CollectiveCall(routine, team) {
    request_ = &require_request(routine, request);
  }
  CollectiveCall(Routine routine, int start, int log_stride, int size, const void* p_sync) noexcept;

  Group& members() const { return group_; }

  int sync() const noexcept {
    if (request_) return start_sync();
    synchronize(routine_, group_);
    return 0;
  }
  int barrier() const noexcept;

  int broadcast(void* dest, const void* source, std::size_t bytes, int root,
                RootDest root_dest) const noexcept;

  int collect(void* dest, const void* source, std::size_t bytes) const noexcept;
  int fcollect(void* dest, const void* source, std::size_t bytes) const noexcept;
  int alltoall(void* dest, const void* source, std::size_t element_bytes, std::size_t count,
               std::ptrdiff_t dest_stride = 1, std::ptrdiff_t source_stride = 1) const noexcept;

  int reduce(void* dest, const void* source, std::size_t count, ReduceOp op,
             Element element) const noexcept;
  /// With the active-set routines' count.
  void to_all(void* dest, const void* source, int count, ReduceOp op,
              Element element) const noexcept;
  int scan(void* dest, const void* source, std::size_t count, Scan kind,
           Element element) const noexcept;

 private:
  enum class InPlace : bool { refused, allowed };

  static bool checks_fully() { return current_library->job().checks_fully(); }
  Call as_checked(Call call) const {
    abandon_call_if_cut_off();
    if (call.reach == Call::Reach::one_way && group_.is_on_board()) call.reach = Call::Reach::all;
    return checks_fully() ? with_equal_names(call) : call;
  }
  BlockingCall meet(Call call, Flow flow = {}) const { return {group_, as_checked(call), flow}; }
  /// Runs or starts one of `Group`'s collectives, with its further arguments.
  template <class Write, class... Arguments>
  int perform(Call call, Flow flow, Operands operands, Write write,
              const Arguments&... arguments) const;
  int start(Call call, Flow flow, Operands operands,
            FunctionRef<void(Schedule&)> write) const noexcept;
  int start_sync() const noexcept;
  // A collective reads its source before it arrives, and writes its dest until it departs.
  void note_read(const void* source, std::size_t bytes) const {
    if (races::is_on()) note_used(routine_, source, bytes, Access::read);
  }
  int note_written(const void* dest, std::size_t bytes) const {
    if (races::is_on()) note_used(routine_, dest, bytes, Access::write);
    return 0;
  }
  void require_apart(const void* dest, std::size_t dest_bytes, const void* source,
                     std::size_t source_bytes, InPlace in_place) const;
  /// Of a reduction or a scan.
  void require_operands(void* dest, const void* source, std::size_t bytes) const;
  void require_dest(void* dest, std::size_t bytes) const;
  void require_source(const void* source, std::size_t bytes) const;
  std::size_t from_each(std::size_t amount) const {
    return bytes_of(amount, static_cast<std::size_t>(group_.size()));
  }

  Routine routine_;
  Group& group_;
  shmemx_req_h* request_ = nullptr;  ///< Null if the call blocks.
};

}  // namespace farside::shmem
