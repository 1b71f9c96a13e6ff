#include "mpi_compat/constructors/communicators.hpp"

#include <numeric>

#include "base/application.hpp"
#include "mpi_compat/coll/agreement.hpp"
#include "mpi_compat/coll/exchanges.hpp"
#include "mpi_compat/core/error_codes.hpp"
#include "mpi_compat/p2p/point_to_point.hpp"
#include "mpi_compat/request/completion.hpp"

namespace farside::mpi {
namespace {

void require_subset(const PeList& members, const Comm& parent) {
  if (std::ranges::count(ranks_in(members, parent.members), MPI_UNDEFINED) > 0) {
    fail(MPI_ERR_GROUP,
         "group has a member that comm lacks.\nMake it from MPI_Comm_group of comm.");
  }
}

void swap_with(const Comm& peer, int rank, int tag, const Data& own, const Data& theirs) {
  Schedule schedule = running_job().resources().schedule(peer.context, 0, &running_job());
  schedule.receive({peer.leaders_context(), rank, tag}, theirs);
  schedule.send(peer.peers()[rank], {peer.leaders_context(), peer.rank, tag}, own);
  schedule.run();
}

}  // namespace

CommPointer make_child(const Comm& parent, PeList members, std::uint64_t context,
                       const std::optional<PeList>& remote) {
  auto child = std::make_shared<Comm>(std::move(members), context, remote);
  child->set_error_handler(parent.error_handler());
  child->session_buffer = parent.session_buffer;
  return child;
}

int compare(const Comm& a, const Comm& b) {
  if (&a == &b) return MPI_IDENT;
  if (a.is_inter() != b.is_inter()) return MPI_UNEQUAL;
  return std::max({MPI_CONGRUENT, compare(a.members, b.members), compare(a.peers(), b.peers())});
}

void duplicate(MPI_Comm handle, std::optional<MPI_Info> info, MPI_Comm& result) {
  const CommPointer parent = comm_of(handle);
  result = MPI_COMM_NULL;
  const CommPointer twin =
      make_child(*parent, parent->members, parent->next_child_context(),
                 parent->is_inter() ? std::optional(parent->peers()) : std::nullopt);
  twin->topology = parent->topology;
  if (info) twin->hints.take_from(*info);
  MPI_Comm made = publish(twin);
  try {
    parent->attributes.copy_to(handle, twin->attributes);
  } catch (const Error&) {
    free_comm(made);
    throw;
  }
  result = made;
}

MPI_Comm create(const CommPointer& parent, const PeList& members) {
  require_subset(members, *parent);
  const int rank = own_rank_in(members);
  if (parent->is_inter())
    return publish_or_null(split(parent, rank == MPI_UNDEFINED ? rank : 0, rank));
  const std::uint64_t context = parent->next_child_context();
  return rank == MPI_UNDEFINED ? MPI_COMM_NULL : publish(make_child(*parent, members, context));
}

MPI_Comm create_among(Comm& parent, const PeList& members, Named<int> tag) {
  require_subset(members, parent);
  const std::uint64_t key = hash_of(~parent.context, static_cast<std::uint64_t>(checked_tag(tag)));
  if (own_rank_in(members) == MPI_UNDEFINED) return MPI_COMM_NULL;
  return publish(make_child(parent, members, agree_on_context(members, key)));
}

CommPointer split(const CommPointer& parent, int color, int key) {
  if (color != MPI_UNDEFINED) non_negative({color, "color"});
  const ColorAndKey own{color, key};
  const std::uint64_t context = parent->next_child_context();
  const std::vector<ColorAndKey> of_peers = from_each_peer(parent, own);
  const std::vector<ColorAndKey> of_members =
      parent->is_inter() ? from_each_peer(parent->local, own) : of_peers;
  if (color == MPI_UNDEFINED) return nullptr;
  std::optional<PeList> remote;
  if (parent->is_inter() && (remote = parent->peers().with_color(of_peers, color))->size() == 0)
    return nullptr;
  return make_child(*parent, parent->members.with_color(of_members, color), context, remote);
}

MPI_Comm bridge(MPI_Comm local, Named<int> local_leader, MPI_Comm peer, Named<int> remote_leader,
                Named<int> tag) {
  Comm& own = intracomm_of(local);
  const int leader = rank_below(local_leader, own.size());
  struct Side {
    std::uint64_t proposal;
    Count size;
  };
  // Two disjoint groups may have one context.
  const Side ours{hash_of(own.next_child_context(), static_cast<std::uint64_t>(own.members[0])),
                  own.size()};
  Side theirs{};
  std::vector<int> remote;
  if (own.rank == leader) {
    const Comm& between = *comm_of(peer);
    rank_below(remote_leader, between.peers().size());
    swap_with(between, remote_leader.value, checked_tag(tag), {&ours, sizeof ours},
              {&theirs, sizeof theirs});
    remote.resize(static_cast<std::size_t>(theirs.size));
    const std::vector<int> members = listed(own.members);
    swap_with(between, remote_leader.value, tag.value, {members.data(), ours.size * 4},
              {remote.data(), theirs.size * 4});
  }
  const BlockingCall side(own.group(), call_for({Kind::intercomm_create, Terms::kNoSize, leader}));
  side->run(&Group::broadcast, &theirs, &theirs, sizeof theirs, leader);
  remote.resize(static_cast<std::size_t>(theirs.size));
  side->run(&Group::broadcast, remote.data(), remote.data(), remote.size() * sizeof(int), leader);

  PeList others(std::move(remote));
  require_disjoint(others, own.members);
  return publish(
      make_child(own, own.members, hash_of(ours.proposal + theirs.proposal, 0), std::move(others)));
}

MPI_Comm merge(MPI_Comm handle, bool is_high) {
  Comm& parent = intercomm_of(handle);
  const bool other_is_high = from_each_peer(comm_of(handle), int{is_high}).front() != 0;
  const bool comes_first =
      is_high != other_is_high ? other_is_high : parent.members[0] < parent.peers()[0];
  std::vector<int> pes = listed(comes_first ? parent.members : parent.peers());
  for (const int pe : listed(comes_first ? parent.peers() : parent.members)) pes.push_back(pe);
  return publish(make_child(parent, PeList(std::move(pes)), parent.next_child_context()));
}

void free_comm(MPI_Comm& handle) {
  const CommPointer comm = comm_of(handle);
  require_not_predefined<Comm>({handle, "comm"});
  comm->attributes.clear(handle);
  if (comm->send_buffer.is_attached()) finish(comm->send_buffer.flush(), MPI_STATUS_IGNORE);
  free_handle<Comm>({&handle, "comm"});
}

void disconnect(MPI_Comm& handle) {
  require_not_predefined<Comm>({handle, "comm"});
  wait_for_abandoned_sends_in(*comm_of(handle), comm_of(handle)->context);
  barrier(Collective(handle).start());
  free_comm(handle);
}

bool get_comm_attribute(MPI_Comm handle, int key, void* value) {
  const CommPointer& comm = comm_of(handle);
  static std::array<int, 7> facts{
      INT_MAX, MPI_ANY_SOURCE,      MPI_PROC_NULL, 0, application_number().value_or(0),
      0,       running_job().size()};
  static_assert(MPI_TAG_UB == 501 && MPI_IO == 502 && MPI_HOST == 503 && MPI_UNIVERSE_SIZE == 507);
  if (key < MPI_TAG_UB || key > MPI_UNIVERSE_SIZE) return comm->attributes.get(key, value);
  const int* fact = key == MPI_LASTUSEDCODE ? last_used_error_code()
                                            : &facts[static_cast<std::size_t>(key - MPI_TAG_UB)];
  give_pointer(fact, {value, "attribute_val"});
  return true;
}

}  // namespace farside::mpi
