#include "tools/oshrun/whereabouts.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "base/text.hpp"
#include "tools/oshrun/processes.hpp"
#include "tools/oshrun/system.hpp"

namespace farside::oshrun {
namespace {

using namespace std::chrono_literals;

/// A time-out must end the job, however many call sites there are and however large the program.
constexpr auto kTimeForCallSites = 10s;

using Pes = std::vector<std::size_t>;

/// Such as "PEs 0-2, 5".
std::string name_of(const Pes& ascending) {
  return (ascending.size() == 1 ? "PE " : "PEs ") + describe_ranges(ascending, ", ");
}

/// All that is read of a PE, before the slow look-up of call sites lets the job move on.
struct Sighting {
  bool has_exited = true;
  pid_t process = 0;
  Tasks threads;
  std::map<pid_t, PostedWait> waits;
  std::set<pid_t> joiners = {};
};

class Narrator {
 public:
  explicit Narrator(const PmiServer& pmi) : pmi_(pmi), absent_(pmi.absent_from_barrier()) {}

  /// One phrase for each set of like threads.
  Words phrases_for(std::size_t pe, const Sighting& seen) {
    if (seen.has_exited) return {"exited"};
    const bool is_stopped = std::any_of(seen.threads.begin(), seen.threads.end(),
                                        [](const auto& one) { return one.second.is_stopped(); });
    const std::string stopped = is_stopped ? "stopped " : "";
    if (pmi_.is_in_barrier(pe)) return {stopped + describe_launcher_barrier()};

    const std::string elsewhere = is_stopped ? "stopped in the program" : "running in the program";
    std::map<std::string, int> counts;
    int threads = 0;
    for (const pid_t thread : program_threads(seen)) {
      const auto wait = seen.waits.find(thread);
      if (wait != seen.waits.end()) {
        ++counts[stopped + describe(wait->second)];
      } else {
        ++counts[seen.joiners.contains(thread) ? "in pthread_join" : elsewhere];
      }
      ++threads;
    }
    if (threads <= 1) return {counts.empty() ? elsewhere : counts.begin()->first};
    Words phrases;
    for (const auto& [phrase, count] : counts) {
      phrases.push_back(format("%d thread%s %s", count, count == 1 ? "" : "s", phrase.c_str()));
    }
    return phrases;
  }

 private:
  static std::vector<pid_t> program_threads(const Sighting& seen) {
    std::vector<pid_t> threads;
    for (const auto& [thread, task] : seen.threads) {
      if (!is_background_thread(seen.process, seen.threads, thread)) threads.push_back(thread);
    }
    return threads;
  }

  std::string describe_launcher_barrier() const {
    const char* routines =
        pmi_.has_passed_a_barrier() ? "the library's start-up or end" : "shmem_init or MPI_Init";
    return format("in %s, waiting for %s", routines, name_of(absent_).c_str());
  }

  std::string describe(const PostedWait& wait) {
    const auto [site, is_new] = sites_.try_emplace(wait.site);
    if (is_new && Clock::now() < deadline_) site->second = printable(wait.site.describe());
    std::string text = "in " + (wait.routine.empty() ? "the library" : wait.routine);
    if (!site->second.empty()) text += ' ' + site->second;
    if (!wait.awaited.empty()) text += ", waiting for " + wait.awaited;
    return text;
  }

  const PmiServer& pmi_;
  Pes absent_;
  std::map<CallSite, std::string> sites_;
  Time deadline_ = Clock::now() + kTimeForCallSites;
};

}  // namespace

std::string describe_whereabouts(std::size_t pes, const RunningPes& running,
                                 BulletinReader& bulletin, const PmiServer& pmi) {
  std::vector<Sighting> sightings(pes);
  for (const auto& [started, pe] : running) {
    PostedColumn column = bulletin.read(pe);
    const pid_t process = column.process != 0 ? column.process : started;
    Sighting& seen = sightings[pe];
    seen = {false, process, live_threads_of(process), std::move(column.waits)};
    for (const auto& [thread, task] : seen.threads) {
      if (thread_joined_by(process, seen.threads, thread)) seen.joiners.insert(thread);
    }
  }

  Narrator narrator(pmi);
  Words phrases;  // In the order of their first PEs.
  std::map<std::string, Pes> members;
  for (std::size_t pe = 0; pe < pes; ++pe) {
    for (const std::string& phrase : narrator.phrases_for(pe, sightings[pe])) {
      if (!members.contains(phrase)) phrases.push_back(phrase);
      members[phrase].push_back(pe);
    }
  }
  std::string text;
  for (const std::string& phrase : phrases)
    text += "\n  " + name_of(members[phrase]) + ": " + phrase;
  return text;
}

}  // namespace farside::oshrun
