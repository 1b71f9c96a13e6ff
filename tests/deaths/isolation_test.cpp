// Neither another user nor another job gets at a job. Run it through `with-two-users`.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <grp.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <functional>
#include <set>
#include <sstream>

#include "base/descriptor.hpp"
#include "tests/deaths/running_job.hpp"

namespace farside::test {
namespace {

namespace fs = std::filesystem;

using testing::Each;
using testing::IsEmpty;
using testing::SizeIs;

constexpr int kPes = 2;

/// Runs `attempt` in a process of another user, and gives its result, such as an errno.
int as_stranger(const std::function<int()>& attempt) {
  constexpr uid_t kNobody = 65534;
  const pid_t child = ::fork();
  if (child == 0) {
    if (::setgroups(0, nullptr) != 0 || ::setgid(kNobody) != 0 || ::setuid(kNobody) != 0) ::abort();
    ::alarm(60);
    ::_exit(attempt());
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

fs::path folder_of(pid_t process) { return "/proc/" + std::to_string(process); }

/// The process's descriptors whose targets start with `kind`.
std::vector<fs::path> descriptors_of(pid_t process, const std::string& kind) {
  std::vector<fs::path> found;
  for (const auto& entry : fs::directory_iterator(folder_of(process) / "fd")) {
    std::error_code closed;
    if (fs::read_symlink(entry, closed).string().starts_with(kind)) found.push_back(entry);
  }
  return found;
}

struct NamedSocket {
  int type;
  std::string name;  ///< An abstract one starts with '@'.
};

/// The named Unix sockets that the process holds. They are found by inode, so none is another's.
std::vector<NamedSocket> named_sockets_of(pid_t process) {
  std::set<std::string> held;
  for (const fs::path& descriptor : descriptors_of(process, "socket:")) {
    held.insert(fs::read_symlink(descriptor));
  }
  std::vector<NamedSocket> found;
  std::ifstream table("/proc/net/unix");
  for (std::string row; std::getline(table, row);) {
    std::istringstream columns(row);
    std::string other, type, inode, name;
    if (columns >> other >> other >> other >> other >> type >> other >> inode >> name &&
        held.erase("socket:[" + inode + ']') == 1) {
      found.push_back({std::stoi(type), name});
    }
  }
  return found;
}

/// Not open if it fails.
Descriptor connect_to(const NamedSocket& target) {
  sockaddr_un address{AF_UNIX, {}};
  const std::size_t length = target.name.copy(address.sun_path, sizeof address.sun_path);
  if (address.sun_path[0] == '@') address.sun_path[0] = '\0';
  Descriptor socket(::socket(AF_UNIX, target.type, 0));
  const int result = ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address),
                               static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length));
  return result == 0 ? std::move(socket) : Descriptor();
}

class GatedJob : public RunningJob {
 public:
  explicit GatedJob(int token)
      : RunningJob(kPes, {"--bind-to", "core", GATED, std::to_string(token)}), token_(token) {}

  /// Where PE 0 waits for the last PE, until `let_start`.
  NamedSocket meeting_place() const {
    return named_sockets_of(std::stoi(await_lines("listening", 1).front())).at(0);
  }

  /// Gives the PEs' processes.
  std::vector<pid_t> let_start() const {
    folder().write("meet", "");
    std::vector<pid_t> processes;
    for (const std::string& id : await_lines("running", kPes)) processes.push_back(std::stoi(id));
    return processes;
  }

  void expect_unharmed() {
    folder().write("leave", "");
    const std::string sum = std::to_string(kPes * token_);
    EXPECT_THAT(await_lines("holds ", kPes), Each(sum + " and " + sum));
    const Outcome outcome = finish();
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "");
  }

 private:
  int token_;
};

TEST(AnotherUser, IsTurnedAwayFromWhereThePesMeet) {
  GatedJob job(7);
  const NamedSocket place = job.meeting_place();
  for (const std::string greeting : {"", "not a PE's card"}) {
    const int error = as_stranger([&] {
      const Descriptor socket = connect_to(place);
      if (!socket) return errno;
      if (!greeting.empty()) ::send(socket.get(), greeting.data(), greeting.size(), MSG_NOSIGNAL);
      char byte = 0;
      const ssize_t received = ::recv(socket.get(), &byte, 1, 0);
      return received > 0 ? 0 : received == 0 ? ECONNRESET : errno;
    });
    EXPECT_EQ(error, ECONNRESET);
  }
  for (const pid_t pe : job.let_start()) EXPECT_THAT(named_sockets_of(pe), IsEmpty());
  job.expect_unharmed();
}

/// The job's owner can open it, which shows that only the user makes the difference.
void expect_closed_to_strangers(const fs::path& path) {
  const auto try_to_open = [&] { return Descriptor(::open(path.c_str(), O_RDONLY)) ? 0 : errno; };
  EXPECT_EQ(try_to_open(), 0) << path;
  EXPECT_EQ(as_stranger(try_to_open), EACCES) << path;
}

TEST(AnotherUser, CannotOpenAPesMemory) {
  GatedJob job(7);
  for (const pid_t pe : job.let_start()) {
    const std::vector<fs::path> segments = descriptors_of(pe, "/memfd:farside");
    EXPECT_THAT(segments, SizeIs(2)) << "the heap and the globals";
    for (const fs::path& segment : segments) expect_closed_to_strangers(segment);
    expect_closed_to_strangers(folder_of(pe) / "fd");
    expect_closed_to_strangers(folder_of(pe) / "mem");
  }
  job.expect_unharmed();
}

TEST(AnotherUser, CannotReachTheLauncher) {
  GatedJob job(7);
  const pid_t oshruns_child = parent_of(job.let_start().front());
  for (const pid_t process : {job.oshrun(), oshruns_child}) {
    for (const fs::path& file : descriptors_of(process, "/memfd:"))
      expect_closed_to_strangers(file);
    expect_closed_to_strangers(folder_of(process) / "fd");
    expect_closed_to_strangers(folder_of(process) / "mem");
    for (const NamedSocket& socket : named_sockets_of(process)) {
      // A core's claim does not listen, and the file of the socket that does has been deleted.
      const int error = socket.name.starts_with('@') ? ECONNREFUSED : ENOENT;
      EXPECT_EQ(as_stranger([&] { return connect_to(socket) ? 0 : errno; }), error) << socket.name;
    }
  }
  job.expect_unharmed();
}

TEST(TwoJobs, ThatStartTogetherDoNotMeet) {
  GatedJob first(1);
  GatedJob second(100);
  EXPECT_NE(first.meeting_place().name, second.meeting_place().name);
  second.let_start();
  first.let_start();
  first.expect_unharmed();
  second.expect_unharmed();
}

}  // namespace
}  // namespace farside::test
