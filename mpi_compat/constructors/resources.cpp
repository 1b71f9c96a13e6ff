// Splitting a communicator by the resources that its members share.
#include "base/text.hpp"
#include "mpi_compat/coll/exchanges.hpp"
#include "mpi_compat/constructors/communicators.hpp"
#include "mpi_compat/core/hardware.hpp"

namespace farside::mpi {
namespace {

constexpr std::string_view kTypeKey = "mpi_hw_resource_type";
constexpr std::string_view kNode = "mpi_shared_memory";

/// Only a communicator from a session has process sets.
int color_of_process_set(const Comm& comm, std::string_view name) {
  if (!comm.session_buffer) return MPI_UNDEFINED;
  const std::string word = lower_case(trim(name));
  return word == "mpi://world" ? 0 : word == "mpi://self" ? running_job().pe() : MPI_UNDEFINED;
}

/// Both groups of an inter-communicator get the same answer.
bool is_smaller(const Comm& child, const Comm& parent) {
  return child.size() < parent.size() || child.peers().size() < parent.peers().size();
}

/// By the largest resource that this rank shares with only some of the node's. Returns its type.
std::pair<CommPointer, std::string_view> split_further(const CommPointer& node, int key) {
  constexpr std::size_t kTypes = kResourceTypes.size();
  using Instances = std::array<int, kTypes>;
  Instances own{};
  std::ranges::transform(kResourceTypes, own.begin(), &ResourceType::own_instance);
  std::vector<Instances> all = from_each_peer(node, own);
  if (node->is_inter()) std::ranges::copy(from_each_peer(node->local, own), back_inserter(all));

  int color = MPI_UNDEFINED;
  std::string_view name;
  std::ptrdiff_t most = 0;
  for (std::size_t type = 0; type < kTypes; ++type) {
    const auto sharers =
        std::ranges::count(all, own[type], [&](const Instances& other) { return other[type]; });
    if (own[type] == MPI_UNDEFINED || sharers == std::ssize(all) || sharers <= most) continue;
    most = sharers;
    color = own[type] * static_cast<int>(kTypes) + static_cast<int>(type);
    name = kResourceTypes[type].uri;
  }
  return {split(node, color, key), name};
}

}  // namespace

/// A rank that gives MPI_UNDEFINED cannot tell the others' type, so each type begins with one split
/// of all. Any further steps are among a node's ranks.
MPI_Comm split_by_type(const CommPointer& parent, int type, int key, MPI_Info info) {
  if (type != MPI_UNDEFINED &&
      (type < MPI_COMM_TYPE_SHARED || type > MPI_COMM_TYPE_RESOURCE_GUIDED)) {
    fail(MPI_ERR_ARG, "split_type %d is unknown.\nUse MPI_COMM_TYPE_SHARED, for one.", type);
  }
  if (type == MPI_COMM_TYPE_RESOURCE_GUIDED) {
    if (const auto name = hint(info, "mpi_pset_name"))
      return publish_or_null(split(parent, color_of_process_set(*parent, *name), key));
  }
  const Job& job = running_job();
  const CommPointer node =
      split(parent, type == MPI_UNDEFINED ? MPI_UNDEFINED : job.node_of(job.pe()), key);
  if (!node || type == MPI_COMM_TYPE_SHARED) return publish_or_null(node);

  if (type == MPI_COMM_TYPE_HW_UNGUIDED) {
    const auto [part, name] =
        is_smaller(*node, *parent) ? std::pair(node, kNode) : split_further(node, key);
    if (part && info != MPI_INFO_NULL) object_of<Info>(info)->set(kTypeKey, name);
    return publish_or_null(part);
  }
  const std::string name = hint(info, kTypeKey).value_or("");
  const ResourceType* resource = find_resource_type(name);
  const int color = resource                          ? resource->own_instance()
                    : lower_case(trim(name)) == kNode ? 0
                                                      : MPI_UNDEFINED;
  return publish_or_null(split(node, color, key));
}

}  // namespace farside::mpi
