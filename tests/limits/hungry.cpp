// A job that runs out of memory in the way that its argument names.
//
// With FAIL_FROM in the environment, operator new fails from that allocation on. With STARVED_PE,
// only that PE's does, and the count starts in `main`.
#include <dlfcn.h>
#include <execinfo.h>
#include <mpi.h>
#include <shmemx.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <new>
#include <string_view>
#include <thread>

namespace {

constinit std::atomic<long> allocations{0};
constinit std::atomic<bool> is_starved{false};
constinit std::atomic<bool> is_in_main{false};
constinit std::atomic<bool> spares_first_thread{false};

long number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text ? std::strtol(text, nullptr, 10) : -1;
}

/// What a failure leads to depends on the callers, so a loop's later rounds need no job each.
bool has_new_call_stack() {
  static constinit std::array<std::atomic<std::size_t>, 1 << 14> seen{};
  std::array<void*, 64> frames{};
  const auto depth = static_cast<std::size_t>(::backtrace(frames.data(), frames.size()));
  const std::size_t hash = std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(frames.data()), depth * sizeof(void*)});
  for (std::size_t slot = hash;; ++slot) {
    std::size_t found = 0;
    if (seen[slot % seen.size()].compare_exchange_strong(found, hash)) return true;
    if (found == hash) return false;
  }
}

void count_allocation() {
  static const long pe = number_in("STARVED_PE");
  static const long fail_from = number_in("PMI_RANK") == pe ? number_in("FAIL_FROM") : -1;
  if (fail_from >= 0 && (pe < 0 || is_in_main) && has_new_call_stack() &&
      allocations++ == fail_from) {
    is_starved = true;
    constexpr std::string_view kNote = "starved\n";
    if (::write(STDOUT_FILENO, kNote.data(), kNote.size()) < 0) std::abort();
  }
  if (is_starved && !(spares_first_thread && ::gettid() == ::getpid())) throw std::bad_alloc();
}

void require(bool condition) {
  if (!condition) std::_Exit(3);
}

void tour_shmem() {
  shmem_init();
  auto* block = static_cast<long*>(shmem_calloc(2, sizeof(long)));
  shmem_ctx_t ctx = SHMEM_CTX_INVALID;
  require(block && shmem_ctx_create(0, &ctx) == 0);
  shmem_team_t team = SHMEM_TEAM_INVALID;
  require(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 2, nullptr, 0, &team) == 0);
  void* part = shmemx_team_malloc(team, 8);
  require(part);
  shmem_ctx_long_p(ctx, block, 21, 1 - shmem_my_pe());
  shmem_ctx_destroy(ctx);
  shmem_barrier_all();
  shmem_long_sum_reduce(team, block + 1, block, 1);
  require(block[1] == 42);
  shmemx_team_free(team, part);
  shmem_team_destroy(team);
  shmem_free(block);
  shmem_finalize();
}

int start_mpi() {
  MPI_Init(nullptr, nullptr);
  // An error code on one rank alone would leave the other waiting.
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

void tour_mpi() {
  const int other = 1 - start_mpi();
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  int value = 21;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(&value, 1, MPI_INT, other, 0, comm, &request);
  MPI_Probe(other, 0, comm, MPI_STATUS_IGNORE);
  int sum = 0;
  MPI_Recv(&sum, 1, MPI_INT, other, 0, comm, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
  require(sum == 42);
  MPI_Comm_free(&comm);
  MPI_Finalize();
}

/// As `ulimit -v` would, but with the same room left in any build.
void leave_room(rlim_t bytes) {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t most = pages * static_cast<rlim_t>(::getpagesize()) + bytes;
  const rlimit limit{most, most};
  require(::setrlimit(RLIMIT_AS, &limit) == 0);
}

/// Repeats `step` until it is refused, which must happen in the same round on both PEs.
template <class Step>
void exhaust(Step step) {
  static long rounds = 0;
  shmem_init();
  start_mpi();
  leave_room(4 << 20);
  while (step()) ++rounds;
  shmem_barrier_all();
  require(shmem_long_g(&rounds, 1 - shmem_my_pe()) == rounds);
  std::puts("refused");
  MPI_Finalize();
  shmem_finalize();
}

/// Rank 1 waits for a tag that never comes.
bool flood() {
  static int tag = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  if (shmem_my_pe() == 1) MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return MPI_Isend(nullptr, 0, MPI_INT, 1, ++tag, MPI_COMM_WORLD, &request) == MPI_SUCCESS;
}

/// A window over private memory is served by a thread of the library's.
void use_service_thread(bool has_room) {
  const int rank = start_mpi();
  if (!has_room) leave_room(1 << 20);
  long value = 0;
  MPI_Win win = MPI_WIN_NULL;
  MPI_Win_create(&value, sizeof value, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  const long addend = 42;
  MPI_Win_fence(0, win);
  MPI_Accumulate(&addend, 1, MPI_LONG, 1 - rank, 0, 1, MPI_LONG, MPI_SUM, win);
  MPI_Win_fence(0, win);
  require(value == 42);
  MPI_Win_free(&win);
  std::thread([] {}).join();  // As a network's library would.
  MPI_Finalize();
}

/// PE 1 stays outside the library, so only its threads see PE 0's first connection.
void starve_threads() {
  static long target = 0;
  spares_first_thread = true;
  is_starved = true;
  shmem_init();
  if (shmem_my_pe() == 0) shmem_long_atomic_fetch_inc(&target, 1);
  ::pause();
}

bool catches_own_failure() {
  try {
    ::operator delete(::operator new(64));
  } catch (const std::bad_alloc&) {
    return true;
  }
  return false;
}

void fail_in_program() {
  std::set_terminate([] { std::_Exit(7); });
  const std::terminate_handler own = std::get_terminate();
  start_mpi();
  require(std::get_terminate() == own && !std::get_new_handler());
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(
      [](void*, void* result, int*, MPI_Datatype*) {
        is_starved = true;
        *static_cast<int*>(result) = catches_own_failure();
        is_starved = false;
      },
      1, &op);
  const int ignored = 0;
  int was_caught = 0;
  MPI_Reduce_local(&ignored, &was_caught, 1, MPI_INT, op);
  is_starved = true;
  require(was_caught && catches_own_failure());
  ::operator delete(::operator new(64));
}

}  // namespace

// These pass the call on, so that they suit the operator delete of a sanitizer.
void* operator new(std::size_t bytes) {
  static auto* const next = reinterpret_cast<void* (*)(std::size_t)>(::dlsym(RTLD_NEXT, "_Znwm"));
  count_allocation();
  return next(bytes);
}

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  static auto* const next = reinterpret_cast<void* (*)(std::size_t, std::align_val_t)>(
      ::dlsym(RTLD_NEXT, "_ZnwmSt11align_val_t"));
  count_allocation();
  return next(bytes, alignment);
}

int main(int argc, char** argv) {
  is_in_main = true;
  const std::string_view way = argc > 1 ? argv[1] : "";
  shmem_ctx_t ctx = SHMEM_CTX_INVALID;
  shmem_team_t team = SHMEM_TEAM_INVALID;
  MPI_Comm comm = MPI_COMM_NULL;
  if (way == "shmem") {
    tour_shmem();
  } else if (way == "mpi") {
    tour_mpi();
  } else if (way == "blocks") {
    exhaust([] { return shmem_malloc(8); });
  } else if (way == "contexts") {
    exhaust([&] { return shmem_ctx_create(0, &ctx) == 0; });
  } else if (way == "teams") {
    exhaust(
        [&] { return !shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 2, nullptr, 0, &team); });
  } else if (way == "team-blocks") {
    exhaust([] { return shmemx_team_malloc(SHMEM_TEAM_WORLD, 8); });
  } else if (way == "communicators") {
    exhaust([&] { return MPI_Comm_dup(MPI_COMM_WORLD, &comm) == MPI_SUCCESS; });
  } else if (way == "messages") {
    exhaust(flood);
  } else if (way == "window" || way == "window-without-room") {
    use_service_thread(way == "window");
  } else if (way == "start-without-room") {
    leave_room(4 << 20);
    tour_shmem();
  } else if (way == "threads") {
    starve_threads();
  } else if (way == "own") {
    fail_in_program();
  } else if (way != "load") {
    return 2;
  }
}
