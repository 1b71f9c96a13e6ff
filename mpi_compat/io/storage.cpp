#include "mpi_compat/io/storage.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

namespace farside::mpi {
namespace {

int class_of(int error) {
  switch (error) {
    case ENOENT: return MPI_ERR_NO_SUCH_FILE;
    case EACCES:
    case EPERM: return MPI_ERR_ACCESS;
    case EROFS: return MPI_ERR_READ_ONLY;
    case EEXIST: return MPI_ERR_FILE_EXISTS;
    case ENOSPC: return MPI_ERR_NO_SPACE;
    case EDQUOT: return MPI_ERR_QUOTA;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR: return MPI_ERR_BAD_FILE;
    case EBUSY:
    case ETXTBSY: return MPI_ERR_FILE_IN_USE;
    default: return MPI_ERR_IO;
  }
}

[[noreturn]] void refuse(const char* attempt, const std::string& path, int error = errno) {
  fail(class_of(error), "cannot %s '%s': %s.%s", attempt, path.c_str(), std::strerror(error),
       error == ESPIPE ? "\nOpen a pipe with MPI_MODE_SEQUENTIAL." : "");
}

/// A pipe that has lost its reader gives an error, and no signal.
ssize_t write_to_stream(int descriptor, const std::byte* source, std::size_t bytes) {
  sigset_t broken;
  sigset_t before;
  ::sigemptyset(&broken);
  ::sigaddset(&broken, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &broken, &before);
  const ssize_t written = ::write(descriptor, source, bytes);
  const int error = errno;
  const timespec no_wait{};
  if (written != static_cast<ssize_t>(bytes)) ::sigtimedwait(&broken, nullptr, &no_wait);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = error;
  return written;
}

struct stat status_of(int descriptor, const std::string& path) {
  struct stat status {};
  if (::fstat(descriptor, &status) != 0) refuse("examine", path);
  return status;
}

}  // namespace

std::string Storage::path_of(std::string_view name) {
  for (const std::string_view prefix : {"ufs:", "nfs:", "lustre:", "gpfs:"}) {
    if (name.starts_with(prefix)) return std::string(name.substr(prefix.size()));
  }
  return std::string(name);
}

void Storage::open(std::string_view name, int flags, unsigned permissions) {
  path_ = path_of(name);
  const int opened = TEMP_FAILURE_RETRY(::open(path_.c_str(), flags | O_CLOEXEC, permissions));
  if (opened < 0) refuse("open", path_);
  descriptor_ = Descriptor(opened);
  if (S_ISDIR(status_of(opened, path_).st_mode)) refuse("open", path_, EISDIR);
}

bool Storage::stream_if_unseekable() {
  const int descriptor = descriptor_.get();
  ::fcntl(descriptor, F_SETFL, ::fcntl(descriptor, F_GETFL) & ~O_NONBLOCK);
  return is_streamed_ = ::lseek(descriptor, 0, SEEK_CUR) < 0 && errno == ESPIPE;
}

Count Storage::read(Count offset, std::byte* dest, Count bytes) const {
  Count done = 0;
  while (done < bytes) {
    const auto rest = static_cast<std::size_t>(bytes - done);
    const Count part = TEMP_FAILURE_RETRY(
        is_streamed_ ? ::read(descriptor_.get(), dest + done, rest)
                     : ::pread(descriptor_.get(), dest + done, rest, offset + done));
    if (part < 0) refuse("read", path_);
    if (part == 0) break;
    done += part;
  }
  return done;
}

void Storage::write(Count offset, const std::byte* source, Count bytes) const {
  for (Count done = 0; done < bytes;) {
    const auto rest = static_cast<std::size_t>(bytes - done);
    const Count part = TEMP_FAILURE_RETRY(
        is_streamed_ ? write_to_stream(descriptor_.get(), source + done, rest)
                     : ::pwrite(descriptor_.get(), source + done, rest, offset + done));
    if (part <= 0) refuse("write to", path_, part < 0 ? errno : ENOSPC);
    done += part;
  }
}

Count Storage::size() const { return status_of(descriptor_.get(), path_).st_size; }

void Storage::truncate(Count bytes) const {
  if (TEMP_FAILURE_RETRY(::ftruncate(descriptor_.get(), bytes)) != 0) refuse("resize", path_);
}

void Storage::reserve(Count bytes) const {
  const int error = bytes > 0 ? ::posix_fallocate(descriptor_.get(), 0, bytes) : 0;
  if (error != 0) refuse("reserve space for", path_, error);
}

void Storage::sync() const {
  // A device may have nothing to flush.
  if (TEMP_FAILURE_RETRY(::fdatasync(descriptor_.get())) != 0 && errno != EINVAL) {
    refuse("flush", path_);
  }
}

Storage::RangeLock::RangeLock(Storage& storage, Direction direction, Count first, Count end)
    : of_threads_(storage.mutex_),
      descriptor_(storage.descriptor_.get()),
      first_(first),
      end_(end) {
  if (set(direction == Direction::read ? F_RDLCK : F_WRLCK) != 0) refuse("lock", storage.path_);
}

Storage::RangeLock::~RangeLock() { set(F_UNLCK); }

int Storage::RangeLock::set(short type) const {
  struct flock range {};
  range.l_type = type;
  range.l_start = first_;
  range.l_len = end_ - first_;
  return TEMP_FAILURE_RETRY(::fcntl(descriptor_, F_OFD_SETLKW, &range));
}

void remove_file(std::string_view name) {
  const std::string path = Storage::path_of(name);
  if (::unlink(path.c_str()) != 0) refuse("delete", path);
}

}  // namespace farside::mpi
