#include "base/long_wait.hpp"

#include <unistd.h>

#include <string_view>
#include <utility>

#include "base/activity.hpp"
#include "base/bulletin.hpp"

namespace farside {
namespace {

using namespace std::chrono_literals;
using Time = std::chrono::steady_clock::time_point;

/// What a barrier waits for changes as PEs arrive.
constexpr auto kTimeUntilRewrite = 50ms;

struct Posting {
  const Backoff* wait = nullptr;       ///< The innermost, since the work in a wait may wait too.
  bulletin::Notice* notice = nullptr;  ///< Null if there is no bulletin, or no room on it.
  Time idle_since;
  Time written;
  bool has_traffic = false;
};
constinit thread_local Posting posting;

constinit std::atomic<bool> is_verdict_allowed{false};
constinit std::atomic<std::uint64_t> last_id{0};

bulletin::Notice* take_notice() {
  bulletin::Column* column = bulletin::own_column();
  if (!column) return nullptr;
  column->process = ::getpid();
  const pid_t thread = ::gettid();
  for (bulletin::Notice& notice : column->notices) {
    if (pid_t nobody = 0; notice.thread.compare_exchange_strong(nobody, thread)) return &notice;
  }
  return nullptr;
}

template <std::size_t kSize>
void assign(std::array<char, kSize>& field, std::string_view text) {
  field = {};
  text.copy(field.data(), kSize);
}

void write(bulletin::Notice& notice, const bulletin::Wait& wait) {
  // Both pair with the two reads of the edition around oshrun's copy of the wait.
  notice.edition.fetch_add(1, std::memory_order_acq_rel);
  notice.wait = wait;
  notice.edition.fetch_add(1, std::memory_order_release);
}

}  // namespace

void allow_deadlock_verdict(bool allowed) { is_verdict_allowed = allowed; }

void post_long_wait(const Backoff& wait, Time idle_since, Time now) noexcept {
  const bool is_new_wait = posting.wait != &wait;
  const bool is_new_spell =
      std::exchange(posting.has_traffic, false) || is_new_wait || posting.idle_since != idle_since;
  if (is_new_wait && !posting.notice) posting.notice = take_notice();
  posting.wait = &wait;
  posting.idle_since = idle_since;
  bulletin::Notice* const notice = posting.notice;
  if (!notice) return;

  if (is_new_spell || now - posting.written > kTimeUntilRewrite) {
    bulletin::Wait news = notice->wait;
    if (is_new_wait) news.site = CallSite::capture();
    if (is_new_spell) news.id = ++last_id;
    news.may_be_judged = is_verdict_allowed;
    assign(news.routine, activity.routine ? activity.routine : "");
    assign(news.awaited, activity.awaited ? activity.awaited->describe() : "");
    write(*notice, news);
    posting.written = now;
  }
  // After the id, so that oshrun never counts this look for an earlier spell.
  ++notice->looks;
}

bool is_in_judged_wait() noexcept { return posting.notice && is_verdict_allowed; }

void note_traffic() noexcept { posting.has_traffic = true; }

void withdraw_long_wait(const Backoff& wait) noexcept {
  if (posting.wait != &wait) return;
  if (posting.notice) {
    write(*posting.notice, {});
    posting.notice->thread = 0;
  }
  posting = {};
}

}  // namespace farside
