#include "mpi_compat/io/file.hpp"

#include <fcntl.h>

#include <bit>
#include <charconv>
#include <filesystem>

#include "base/text.hpp"
#include "mpi_compat/coll/exchanges.hpp"
#include "mpi_compat/core/error_codes.hpp"

namespace farside::mpi {
namespace {

constexpr Count kSmallestBuffer = 4096;
constexpr Count kLargestBuffer = 1 << 30;

int flags_for(int mode) {
  constexpr int kKnown = 2 * MPI_MODE_WRONLY - 1;
  const int access = mode & (MPI_MODE_RDONLY | MPI_MODE_RDWR | MPI_MODE_WRONLY);
  const char* fault = (mode & ~kKnown) != 0 ? "has a bit that is no mode of a file"
                      : !std::has_single_bit(static_cast<unsigned>(access))
                          ? "needs exactly one of MPI_MODE_RDONLY, _RDWR and _WRONLY"
                      : access == MPI_MODE_RDONLY && (mode & (MPI_MODE_CREATE | MPI_MODE_EXCL)) != 0
                          ? "creates a file that it may only read"
                      : access == MPI_MODE_RDWR && (mode & MPI_MODE_SEQUENTIAL) != 0
                          ? "is sequential, and both reads and writes"
                          : nullptr;
  if (fault) fail(MPI_ERR_AMODE, "amode %d %s.", mode, fault);
  return access == MPI_MODE_RDONLY ? O_RDONLY : access == MPI_MODE_RDWR ? O_RDWR : O_WRONLY;
}

}  // namespace

MPI_File File::open(Comm& parent, std::string_view name, int mode, MPI_Info info) {
  const auto file = std::make_shared<File>(
      std::make_shared<Comm>(parent.members, parent.next_child_context()), mode);
  const bool is_first = parent.rank == 0;
  file->require_same(mode, "amode");
  const int flags = flags_for(mode);
  file->take_hints(info);
  // One rank creates it, so that the others do not find an exclusive file in their way.
  const int creating = (mode & MPI_MODE_CREATE) == 0 ? 0
                       : (mode & MPI_MODE_EXCL) == 0 ? O_CREAT
                                                     : O_CREAT | O_EXCL;
  file->all_or_none([&] {
    if (!is_first) return;
    const std::string permissions = hint(info, "file_perm").value_or("0666");
    unsigned bits = 0666;
    std::from_chars(permissions.data(), permissions.data() + permissions.size(), bits, 8);
    file->storage.open(name, flags | creating, bits);
    // The program may change its folder before it closes the file.
    if ((mode & MPI_MODE_DELETE_ON_CLOSE) != 0) {
      file->doomed_path_ = std::filesystem::absolute(Storage::path_of(name));
    }
  });
  const bool is_sequential = (mode & MPI_MODE_SEQUENTIAL) != 0;
  file->all_or_none([&] {
    // The first rank has waited for a pipe's other end, which may have been closed since.
    if (!is_first) file->storage.open(name, flags | (is_sequential ? O_NONBLOCK : 0));
    if ((mode & MPI_MODE_APPEND) != 0) file->position = file->storage.size();
  });
  if (is_sequential) file->prepare_pipe();
  file->shared_position.open(*file->comm);
  file->set_shared_position(file->position);
  file->hints.set("filename", name.substr(0, MPI_MAX_INFO_VAL));
  file->set_error_handler(null_file().error_handler());
  return publish(file);
}

void File::prepare_pipe() {
  is_pipe = std::ranges::max(from_each_peer(comm, int{storage.stream_if_unseekable()})) != 0;
  if (!is_pipe) return;
  // A reader on another host would find an empty pipe, and take that for the end.
  const auto hosts = from_each_peer(comm, std::hash<std::string>{}(host_name()));
  if ((mode & MPI_MODE_RDONLY) != 0 && std::ranges::count(hosts, hosts[0]) != comm->size()) {
    fail(MPI_ERR_UNSUPPORTED_OPERATION,
         "the file is a pipe, which only one host can read.\nOpen it on the ranks of that host.");
  }
  pipe_position.open(*comm);
}

void File::set_shared_position(Count elements) {
  all_or_none([&] {
    if (comm->rank != 0) return;
    shared_position.set(elements);
    if (is_pipe) pipe_position.set(elements);
  });
}

void File::close(MPI_File& handle) {
  const std::shared_ptr<File> file = file_of(handle);
  // It is closed even if the last of its data is lost, and that error goes to its own handler.
  free_handle<File>({&handle, "fh"});
  file->shared_position.close();
  if (file->is_pipe) file->pipe_position.close();
  try {
    file->all_or_none([&] {
      if ((file->mode & MPI_MODE_DELETE_ON_CLOSE) == 0) file->sync_own_writes();
      file->storage.close();
      if (!file->doomed_path_.empty()) remove_file(file->doomed_path_);
    });
  } catch (Error& error) {
    error.owner = file;
    throw;
  }
}

void File::all_or_none(const std::function<void()>& work) const {
  std::optional<Error> own;
  try {
    work();
  } catch (const Error& error) {
    own = error;
  }
  const std::vector<int> codes = from_each_peer(comm, own ? own->code : MPI_SUCCESS);
  if (own) throw Error(*own);
  const auto failed = std::ranges::find_if(codes, [](int code) { return code != MPI_SUCCESS; });
  if (failed == codes.end()) return;
  std::array<char, MPI_MAX_ERROR_STRING> meaning{};
  int length = 0;
  copy_error_string(*failed, meaning.data(), {&length, "length"});
  fail(*failed, "it has failed on rank %td: %s.", failed - codes.begin(), meaning.data());
}

void File::require_same(Count value, const char* argument) const {
  const std::vector<Count> values = from_each_peer(comm, value);
  const auto other = std::ranges::find_if(values, [&](Count each) { return each != values[0]; });
  if (other == values.end()) return;
  fail(MPI_ERR_NOT_SAME, "%s is %ld on rank 0, and %ld on rank %td.\nGive the same on all.",
       argument, values[0], *other, other - values.begin());
}

void File::require_allowed(Direction direction) const {
  if (direction == Direction::write && (mode & MPI_MODE_RDONLY) != 0) {
    fail(MPI_ERR_READ_ONLY, "the file was opened with MPI_MODE_RDONLY.");
  }
  if (direction == Direction::read && (mode & MPI_MODE_WRONLY) != 0) {
    fail(MPI_ERR_ACCESS, "the file was opened with MPI_MODE_WRONLY.");
  }
}

void File::require_random_access() const {
  if ((mode & MPI_MODE_SEQUENTIAL) == 0) return;
  fail(MPI_ERR_UNSUPPORTED_OPERATION,
       "the file was opened with MPI_MODE_SEQUENTIAL.\nUse the calls with a shared pointer.");
}

void File::sync_own_writes() {
  if (has_unsynced_writes.exchange(false)) storage.sync();
}

void File::sync() {
  all_or_none([&] { sync_own_writes(); });
}

void File::resize(Count bytes, Resizing resizing) {
  require_same(bytes, "size");
  non_negative({bytes, "size"});
  require_allowed(Direction::write);
  require_random_access();
  all_or_none([&] {
    if (comm->rank != 0) return;
    resizing == Resizing::exact ? storage.truncate(bytes) : storage.reserve(bytes);
    has_unsynced_writes = true;
  });
}

/// Other hints, and one that makes no sense, are ignored, as the standard allows.
void File::take_hints(MPI_Info info) {
  const std::string text =
      hint(info, "cb_buffer_size").value_or(hints.get("cb_buffer_size").value_or(""));
  const std::size_t wanted = parse_size(text).value_or(running_job().settings().io_buffer_size);
  const Count own = std::clamp(static_cast<Count>(wanted), kSmallestBuffer, kLargestBuffer);
  buffer_bytes = std::ranges::min(from_each_peer(comm, own));
  hints.set("cb_buffer_size", std::to_string(buffer_bytes));
}

void File::set_atomicity(bool wanted) {
  require_same(wanted, "flag");
  is_atomic = wanted;
}

void File::set_view(Count displacement, Named<MPI_Datatype> element, Named<MPI_Datatype> pattern,
                    std::string_view representation, MPI_Info info) {
  take_hints(info);  // After it, no rank is still moving the shared pointer.
  FileView made;
  all_or_none([&] {
    if (displacement == MPI_DISPLACEMENT_CURRENT && (mode & MPI_MODE_SEQUENTIAL) != 0) {
      displacement = view.byte_offset(shared_position.add(0));
    }
    made = {displacement, element, pattern, representation};
    made.require_order((mode & MPI_MODE_RDONLY) != 0);
    if (is_pipe && (made.has_holes() || displacement != view.byte_offset(shared_position.add(0)))) {
      fail(MPI_ERR_UNSUPPORTED_OPERATION,
           "the file is a pipe, and the view skips some of it.\n"
           "Use MPI_DISPLACEMENT_CURRENT, and a filetype without holes.");
    }
  });
  view = std::move(made);
  position = 0;
  set_shared_position(0);
}

Count File::position_after_seek(Count present, Count offset, int whence) const {
  require_random_access();
  if (whence != MPI_SEEK_SET && whence != MPI_SEEK_CUR && whence != MPI_SEEK_END) {
    fail(MPI_ERR_ARG, "whence %d is unknown.\nUse MPI_SEEK_SET, _CUR or _END.", whence);
  }
  const Count base = whence == MPI_SEEK_SET   ? 0
                     : whence == MPI_SEEK_CUR ? present
                                              : view.end_of(storage.size());
  return non_negative({wrapping_add(base, offset), "the new position"});
}

void File::seek(Count offset, int whence) {
  position = position_after_seek(position, offset, whence);
}

void File::seek_shared(Count offset, int whence) {
  require_same(offset, "offset");
  all_or_none([&] {
    if (comm->rank != 0) return;
    shared_position.set(position_after_seek(shared_position.add(0), offset, whence));
  });
}

Count File::end_split() {
  if (!split_bytes) fail(MPI_ERR_OTHER, "no split call has been begun on the file.");
  return *std::exchange(split_bytes, std::nullopt);
}

}  // namespace farside::mpi
