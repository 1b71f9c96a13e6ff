#include "tools/profiler/traffic.hpp"

#include <mutex>
#include <numeric>
#include <unordered_map>
#include <vector>

namespace farside::profiler {
namespace {

/// The PE of each rank. It is kept as an attribute, and so goes when its owner does.
using Pes = std::vector<int>;

MPI_Group world = MPI_GROUP_NULL;
int comm_key = MPI_KEYVAL_INVALID;
int window_key = MPI_KEYVAL_INVALID;

template <class Handle>
int forget_pes(Handle /*owner*/, int /*key*/, void* pes, void* /*extra*/) {
  delete static_cast<Pes*>(pes);
  return MPI_SUCCESS;
}

/// Frees the group.
Pes* pes_of(MPI_Group group) {
  int size = 0;
  PMPI_Group_size(group, &size);
  Pes ranks(static_cast<std::size_t>(size));
  std::iota(ranks.begin(), ranks.end(), 0);
  auto* pes = new Pes(ranks.size());
  PMPI_Group_translate_ranks(group, size, ranks.data(), world, pes->data());
  PMPI_Group_free(&group);
  return pes;
}

int group_of_peers(MPI_Comm comm, MPI_Group* group) {
  int is_inter = 0;
  PMPI_Comm_test_inter(comm, &is_inter);
  return (is_inter ? PMPI_Comm_remote_group : PMPI_Comm_group)(comm, group);
}

constinit std::mutex mutex;  ///< For setting an attribute, and for the requests.

template <auto get_attribute, auto set_attribute, auto get_group, class Handle>
int pe_of(int rank, Handle owner, int key) {
  Pes* pes = nullptr;
  const auto find = [&] {
    int is_set = 0;
    get_attribute(owner, key, &pes, &is_set);
    return is_set != 0;
  };
  if (!find()) [[unlikely]] {
    const std::lock_guard lock(mutex);
    if (MPI_Group group = MPI_GROUP_NULL; !find()) {
      get_group(owner, &group);
      set_attribute(owner, key, pes = pes_of(group));
    }
  }
  return (*pes)[static_cast<std::size_t>(rank)];
}

/// An entry outlives its request, until a later one gets the same handle.
std::unordered_map<MPI_Request, Traffic>& persistent_requests() {
  static auto* requests = new std::unordered_map<MPI_Request, Traffic>;
  return *requests;
}

}  // namespace

int world_pe(shmem_ctx_t ctx, int pe) noexcept {
  if (ctx == SHMEM_CTX_DEFAULT) return pe;
  shmem_team_t team = SHMEM_TEAM_INVALID;
  pshmem_ctx_get_team(ctx, &team);
  return team == SHMEM_TEAM_WORLD ? pe : pshmem_team_translate_pe(team, pe, SHMEM_TEAM_WORLD);
}

Traffic total_of(int members, const std::size_t* sizes) noexcept {
  return {std::accumulate(sizes, sizes + members, std::uint64_t{0})};
}

void note_mpi_start(MPI_Session session) noexcept {
  const std::lock_guard lock(mutex);
  if (world != MPI_GROUP_NULL) return;
  session == MPI_SESSION_NULL ? PMPI_Comm_group(MPI_COMM_WORLD, &world)
                              : PMPI_Group_from_session_pset(session, "mpi://WORLD", &world);
  int pe = 0;
  int pes = 0;
  PMPI_Group_rank(world, &pe);
  PMPI_Group_size(world, &pes);
  note_start(pe, pes);
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget_pes<MPI_Comm>, &comm_key, nullptr);
  PMPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, forget_pes<MPI_Win>, &window_key, nullptr);
}

int rank_in(MPI_Comm comm) noexcept {
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  return rank;
}

Traffic share(MPI_Count count, MPI_Datatype type) noexcept {
  MPI_Count size = 0;
  if (count > 0 && type != MPI_DATATYPE_NULL) PMPI_Type_size_c(type, &size);
  return {static_cast<std::uint64_t>(count * size)};
}

Traffic message(MPI_Count count, MPI_Datatype type, int rank, MPI_Comm comm) noexcept {
  if (rank == MPI_PROC_NULL) return {};
  return {share(count, type).bytes,
          comm == MPI_COMM_WORLD ? rank
                                 : pe_of<PMPI_Comm_get_attr, PMPI_Comm_set_attr, group_of_peers>(
                                       rank, comm, comm_key)};
}

Traffic access(MPI_Count count, MPI_Datatype type, int rank, MPI_Win window) noexcept {
  if (rank == MPI_PROC_NULL) return {};
  return {share(count, type).bytes, pe_of<PMPI_Win_get_attr, PMPI_Win_set_attr, PMPI_Win_get_group>(
                                        rank, window, window_key)};
}

void remember(MPI_Request request, Traffic traffic) noexcept {
  const std::lock_guard lock(mutex);
  persistent_requests()[request] = traffic;
}

Traffic recall(MPI_Request request) noexcept {
  const std::lock_guard lock(mutex);
  return persistent_requests()[request];
}

}  // namespace farside::profiler
