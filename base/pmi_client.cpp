#include "base/pmi_client.hpp"

#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <thread>

#include "base/descriptor.hpp"
#include "base/diagnostics.hpp"
#include "base/pmi_wire.hpp"
#include "base/text.hpp"

namespace farside::pmi {
namespace {

using namespace std::chrono_literals;

constexpr const char* kOrigin = "launcher";

/// Ends every piece of a value but the last.
constexpr char kContinued = '+';
/// Slurm reads 1,024 bytes of a line. That must hold the table's name, the key and this in hex.
constexpr std::size_t kPieceBytes = 320;

int number_from_environment(const char* variable, int least) {
  const char* text = std::getenv(variable);
  const auto number = parse_integer(text ? text : "");
  if (!number || *number < least || *number > INT_MAX) {
    fatal(kOrigin, "%s has the malformed value '%s'.\nStart the program with oshrun.", variable,
          text ? text : "");
  }
  return static_cast<int>(*number);
}

/// Hydra drops the output that it has not read when a job is aborted.
void let_pipe_drain(int descriptor) {
  struct stat file {};
  if (::fstat(descriptor, &file) != 0 || !S_ISFIFO(file.st_mode)) return;
  for (int tries = 0, unread = 0; tries < 100; ++tries) {
    if (::ioctl(descriptor, FIONREAD, &unread) != 0 || unread == 0) return;
    std::this_thread::sleep_for(1ms);
  }
}

class Client final : public ProcessManager {
 public:
  explicit Client(Descriptor socket)
      : socket_(std::move(socket)),
        rank_(number_from_environment("PMI_RANK", 0)),
        size_(number_from_environment("PMI_SIZE", rank_ + 1)) {
    identify_pe(rank_);
    ::fcntl(socket_.get(), F_SETFD, FD_CLOEXEC);
    ask("init", {{"pmi_version", "1"}, {"pmi_subversion", "1"}});
    table_ = field(ask("get_my_kvsname", {}), "kvsname").value_or("");
  }

  /// Slurm answers -1.
  std::optional<int> ask_for_application() {
    const std::string reply = ask("get_appnum", {});
    const std::int64_t number = parse_integer(field(reply, "appnum").value_or("")).value_or(-1);
    return number < 0 ? std::nullopt : std::optional(static_cast<int>(number));
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void publish(const std::string& key, const std::string& value) override {
    for (std::size_t piece = 0, done = 0; piece == 0 || done < value.size(); ++piece) {
      // The leading letter keeps an empty value a word.
      std::string text = 'x' + to_hex(std::string_view(value).substr(done, kPieceBytes));
      done += kPieceBytes;
      if (done < value.size()) text += kContinued;
      ask("put", {{"kvsname", table_}, {"key", piece_key(rank_, key, piece)}, {"value", text}});
    }
  }

  std::string look_up(int pe, const std::string& key) override {
    std::string value;
    bool more = true;
    for (std::size_t piece = 0; more; ++piece) {
      const std::string reply =
          ask("get", {{"kvsname", table_}, {"key", piece_key(pe, key, piece)}});
      const std::string_view text = field(reply, "value").value_or("");
      more = text.ends_with(kContinued);
      const auto bytes =
          text.starts_with('x') ? from_hex(text.substr(1, text.size() - 1 - more)) : std::nullopt;
      if (!bytes) fatal(kOrigin, "it sent the malformed reply '%s'.", reply.c_str());
      value += *bytes;
    }
    return value;
  }

  /// It waits without the lock, since a PE that has not come yet may depend on a look-up here.
  void fence(const std::function<void()>& meanwhile) override {
    std::unique_lock lock(mutex_);
    tell_or_fail("barrier_in", {});
    is_in_barrier_ = true;
    while (is_in_barrier_) {
      if (!unread_.empty() || is_readable(0ms)) {
        read_line("barrier_in");
        continue;
      }
      lock.unlock();
      // Never for ever, since a look-up may read the barrier's end.
      if (!is_readable(meanwhile ? 1ms : 200ms) && meanwhile) meanwhile();
      lock.lock();
    }
  }

  void finalize() override { ask("finalize", {}); }

  void abort(int status) override { tell_to_abort(status, "request"); }
  void report_failure(int status) override { tell_to_abort(status, "exit"); }

 private:
  /// Only oshrun reads `cause`.
  void tell_to_abort(int status, const char* cause) {
    let_pipe_drain(STDOUT_FILENO);
    let_pipe_drain(STDERR_FILENO);
    // No lock: the failing thread may hold it. No string: memory may have run out.
    std::array<char, 64> line{};
    std::snprintf(line.data(), line.size(), "cmd=abort exitcode=%d cause=%s\n", status, cause);
    send_whole(line.data());
  }

  static std::string piece_key(int pe, const std::string& key, std::size_t piece) {
    return format("%s.%d.%zu", key.c_str(), pe, piece);
  }

  bool tell(std::string_view command, std::initializer_list<Field> fields) {
    return send_whole(make_line(command, fields));
  }

  bool send_whole(std::string_view line) {
    return TEMP_FAILURE_RETRY(::send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL)) ==
           static_cast<ssize_t>(line.size());
  }

  void tell_or_fail(std::string_view command, std::initializer_list<Field> fields) {
    if (!tell(command, fields)) fatal_errno(kOrigin, "write to the socket that PMI_FD names");
  }

  std::string ask(const char* command, std::initializer_list<Field> fields) {
    const std::lock_guard lock(mutex_);
    // Slurm would drop a request that it reads together with the barrier's.
    while (is_in_barrier_ && has_unread_request()) std::this_thread::sleep_for(100us);
    tell_or_fail(command, fields);
    for (;;) {
      if (auto reply = read_line(command)) return *reply;
    }
  }

  bool has_unread_request() const {
    int bytes = 0;
    return ::ioctl(socket_.get(), SIOCOUTQ, &bytes) == 0 && bytes > 0;
  }

  bool is_readable(std::chrono::milliseconds patience) const {
    pollfd source{socket_.get(), POLLIN, 0};
    return ::poll(&source, 1, static_cast<int>(patience.count())) > 0;
  }

  /// Gives nothing for the end of a barrier, which may come before or after another reply.
  std::optional<std::string> read_line(const char* command) {
    std::array<char, kMaxLineBytes> block;
    while (unread_.find('\n') == std::string::npos) {
      const ssize_t count = TEMP_FAILURE_RETRY(::read(socket_.get(), block.data(), block.size()));
      if (count <= 0 || unread_.size() > kMaxLineBytes) {
        fatal(kOrigin, "it gave no reply to '%s'. It has probably ended the job.", command);
      }
      unread_.append(block.data(), static_cast<std::size_t>(count));
    }
    std::string line = unread_.substr(0, unread_.find('\n'));
    unread_.erase(0, line.size() + 1);
    if (field(line, "rc").value_or("0") != "0") {
      fatal(kOrigin, "it refused '%s' with '%s'.", command, line.c_str());
    }
    if (field(line, "cmd") != "barrier_out") return line;
    is_in_barrier_ = false;
    return std::nullopt;
  }

  Descriptor socket_;
  int rank_;
  int size_;
  std::string table_;
  std::mutex mutex_;  ///< For reading, and for the rest.
  std::string unread_;
  bool is_in_barrier_ = false;
};

}  // namespace

LauncherConnection connect_client(Descriptor socket) {
  auto client = std::make_unique<Client>(std::move(socket));
  const std::optional<int> application = client->ask_for_application();
  return {std::move(client), application};
}

}  // namespace farside::pmi
