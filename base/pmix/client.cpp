// The PMIx client, for Slurm, PRRTE and Open MPI's mpirun. PMIx's calls are thread safe.
#include <pmix.h>

#include <chrono>
#include <cstdlib>
#include <future>
#include <string_view>
#include <thread>
#include <tuple>

#include "base/background_thread.hpp"
#include "base/pmix/component.hpp"

namespace farside::pmix {
namespace {

using namespace std::chrono_literals;

struct Release {
  void operator()(pmix_value_t* value) const { PMIX_VALUE_RELEASE(value); }
};
using Value = std::unique_ptr<pmix_value_t, Release>;

std::string describe_failure(const std::string& attempt, pmix_status_t status) {
  return "cannot " + attempt + ": " + ::PMIx_Error_string(status) + '.';
}

pmix_info_t directive_to(const char* key) {
  pmix_info_t directive{{}, 0, {PMIX_BOOL, {.flag = true}}};
  PMIX_LOAD_KEY(directive.key, key);
  return directive;
}

bool is_under_slurm(const pmix_proc_t& self) {
  return std::string_view(self.nspace).starts_with("slurm.");
}

/// A fence that collects gives every node the values of all PEs, so it is avoided. But in Slurm
/// 22.05 no other fence waits for the other nodes, if there are fewer than its TreeWidth of 50.
bool must_collect(const pmix_proc_t& self) {
  const char* text = std::getenv("SLURM_STEP_NUM_NODES");
  const long nodes = text ? std::strtol(text, nullptr, 10) : 1;
  return is_under_slurm(self) && nodes > 1 && nodes <= 64;
}

class Client final : public ProcessManager {
 public:
  explicit Client(Fail fail) : fail_(fail) {
    const BlockedSignals for_the_thread_of_pmix;
    require(::PMIx_Init(&self_, nullptr, 0), "reach its server");
    Value size;
    require(get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, nullptr, size), "learn the job's size");
    size_ = static_cast<int>(size->data.uint32);
    collects_ = must_collect(self_);
  }

  /// Slurm says 0 for every program of --multi-prog.
  std::optional<int> application() const {
    if (is_under_slurm(self_)) return std::nullopt;
    const pmix_info_t without_waiting = directive_to(PMIX_OPTIONAL);
    Value number;
    if (get(self_.rank, PMIX_APPNUM, &without_waiting, number) != PMIX_SUCCESS) return 0;
    return static_cast<int>(number->data.uint32);
  }

  int rank() const override { return static_cast<int>(self_.rank); }
  int size() const override { return size_; }

  void publish(const std::string& key, const std::string& value) override {
    // PMIx copies the bytes.
    pmix_value_t bytes{PMIX_BYTE_OBJECT, {}};
    bytes.data.bo = {const_cast<char*>(value.data()), value.size()};
    check(::PMIx_Put(PMIX_GLOBAL, key.c_str(), &bytes), "publish " + key);
    check(::PMIx_Commit(), "publish " + key);
  }

  std::string look_up(int pe, const std::string& key) override {
    const auto owner = static_cast<pmix_rank_t>(pe);
    Value value;
    pmix_status_t status = get(owner, key.c_str(), nullptr, value);
    if (status == PMIX_ERR_NOT_FOUND) {
      // A server fetches all of a PE's keys at once, so its copy may be older than this one.
      const pmix_info_t refresh = directive_to(PMIX_GET_REFRESH_CACHE);
      status = get(owner, key.c_str(), &refresh, value);
    }
    check(status, "look up " + key + " of PE " + std::to_string(pe));
    return {value->data.bo.bytes, value->data.bo.size};
  }

  void fence(const std::function<void()>& meanwhile) override {
    using Promise = std::promise<pmix_status_t>;
    auto promise = std::make_unique<Promise>();
    std::future<pmix_status_t> result = promise->get_future();
    const pmix_proc_t everyone = process(PMIX_RANK_WILDCARD);
    const auto finish = [](pmix_status_t status, void* owned) {
      std::unique_ptr<Promise>(static_cast<Promise*>(owned))->set_value(status);
    };
    const pmix_info_t collect = directive_to(PMIX_COLLECT_DATA);
    pmix_status_t status = ::PMIx_Fence_nb(&everyone, 1, collects_ ? &collect : nullptr,
                                           collects_ ? 1 : 0, finish, promise.get());
    if (status == PMIX_SUCCESS) {
      std::ignore = promise.release();
      while (meanwhile && result.wait_for(1ms) != std::future_status::ready) meanwhile();
      status = result.get();
    }
    if (status != PMIX_OPERATION_SUCCEEDED) check(status, "meet the other PEs");
  }

  void finalize() override { ::PMIx_Finalize(nullptr, 0); }

  void abort(int status) override {
    ::PMIx_Abort(status, ("PE " + std::to_string(rank()) + " ends the job").c_str(), nullptr, 0);
  }

 private:
  pmix_proc_t process(pmix_rank_t rank) const {
    pmix_proc_t named = self_;
    named.rank = rank;
    return named;
  }

  pmix_status_t get(pmix_rank_t rank, const char* key, const pmix_info_t* directive,
                    Value& value) const {
    const pmix_proc_t owner = process(rank);
    pmix_value_t* found = nullptr;
    const pmix_status_t status = ::PMIx_Get(&owner, key, directive, directive ? 1 : 0, &found);
    if (status == PMIX_SUCCESS) value.reset(found);
    return status;
  }

  static void require(pmix_status_t status, const char* attempt) {
    if (status == PMIX_SUCCESS) return;
    throw Unusable(describe_failure(attempt, status) +
                   "\nCheck that the launcher's PMIx can serve the one that oshinfo shows.");
  }

  void check(pmix_status_t status, const std::string& attempt) const {
    if (status == PMIX_SUCCESS) return;
    // If a PE has died, the launcher knows how, and is about to end the job with that status.
    std::this_thread::sleep_for(1s);
    fail_(describe_failure(attempt, status) +
          "\nAnother PE, or the launcher, has probably ended. If not, and that is srun, set "
          "SLURM_PMIX_FENCE=ring.");
  }

  Fail fail_;
  pmix_proc_t self_{};
  int size_ = 0;
  bool collects_ = false;
};

LauncherConnection connect(Fail fail) {
  auto client = std::make_unique<Client>(fail);
  const std::optional<int> application = client->application();
  return {std::move(client), application};
}

std::string describe_library() { return ::PMIx_Get_version(); }

}  // namespace
}  // namespace farside::pmix

FARSIDE_EXPORT_COMPONENT(pmix, farside::pmix::Component, farside::pmix::connect,
                         farside::pmix::describe_library);
