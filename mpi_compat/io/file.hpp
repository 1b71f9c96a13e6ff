// An open file, and all that is done to one but reading and writing.
#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "mpi_compat/comm/comm.hpp"
#include "mpi_compat/core/room.hpp"
#include "mpi_compat/io/file_view.hpp"
#include "mpi_compat/io/shared_position.hpp"
#include "mpi_compat/io/storage.hpp"

namespace farside::mpi {

enum class Resizing : bool { exact, reserve };

class File : public ErrorOwner {
 public:
  FARSIDE_MPI_HANDLE(MPI_File, MPI_FILE_NULL, MPI_ERR_FILE, "fh", "file", false);

  static MPI_File open(Comm& parent, std::string_view name, int mode, MPI_Info info);
  static void close(MPI_File& handle);

  File(CommPointer its_comm, int its_mode) : comm(std::move(its_comm)), mode(its_mode) {}

  // These are collective.
  void sync();
  void resize(Count bytes, Resizing resizing);
  void take_hints(MPI_Info info);
  void set_atomicity(bool wanted);
  void set_view(Count displacement, Named<MPI_Datatype> element, Named<MPI_Datatype> pattern,
                std::string_view representation, MPI_Info info);
  void seek_shared(Count offset, int whence);
  /// Runs `work`, and fails on all ranks if it fails on any. It is a barrier too.
  void all_or_none(const std::function<void()>& work) const;

  void seek(Count offset, int whence);
  void require_allowed(Direction direction) const;
  /// For what a sequential file does not have.
  void require_random_access() const;
  Count end_split();

  const CommPointer comm;
  const int mode;
  Storage storage;
  FileView view;
  Info hints;
  Count buffer_bytes = 0;  ///< The same on all ranks.
  bool is_atomic = false;
  bool is_pipe = false;  ///< It is sequential, and some rank cannot seek in it.
  std::atomic<bool> has_unsynced_writes{false};

  // In etypes.
  std::atomic<Count> position{0};
  SharedPosition shared_position;
  SharedPosition pipe_position;  ///< Of a pipe: up to where the accesses have ended.

  /// For merging. It is kept, since touching new pages would take longer than all the rest.
  struct {
    Room packed, their_data, slice, is_given;
  } rooms;

  std::optional<Count> split_bytes;  ///< The outcome of a split call that has not been ended.

 private:
  void require_same(Count value, const char* argument) const;
  void prepare_pipe();
  void set_shared_position(Count elements);
  void sync_own_writes();
  Count position_after_seek(Count present, Count offset, int whence) const;

  std::string doomed_path_;  ///< On rank 0, if closing deletes it.
};

inline const std::shared_ptr<File>& file_of(MPI_File file) {
  running_job();
  return object_of<File>(file);
}

}  // namespace farside::mpi
