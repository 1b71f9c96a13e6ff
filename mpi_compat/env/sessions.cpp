#include "mpi_compat/env/sessions.hpp"

#include "base/text.hpp"
#include "mpi_compat/comm/groups.hpp"
#include "mpi_compat/env/environment.hpp"
#include "mpi_compat/request/completion.hpp"
#include "runtime/job/lifecycle.hpp"

namespace farside::mpi {
namespace {

PeList process_set(std::string_view name) {
  const Job& job = running_job();
  const auto is = [&](std::string_view known) { return lower_case(name) == lower_case(known); };
  if (is(kProcessSets[0])) return {0, 1, job.size()};
  if (is(kProcessSets[1])) return {job.pe(), 1, 1};
  fail(MPI_ERR_ARG, "pset_name '%s' is no process set.\nUse mpi://WORLD or mpi://SELF.",
       std::string(name).c_str());
}

/// So that the calls which make one kind of communicator never meet those for another.
enum class Purpose : std::uint8_t { group, side, both_sides };

std::uint64_t context_for(Purpose purpose, const PeList& members, std::string_view tag) {
  if (tag.size() > MPI_MAX_STRINGTAG_LEN) {
    fail(MPI_ERR_ARG, "stringtag is longer than MPI_MAX_STRINGTAG_LEN.");
  }
  return agree_on_context(members,
                          hash_of(Job::kMpiTag, std::hash<std::string_view>{}(tag), purpose));
}

/// Null for the empty group.
const ProcessGroup* own_group(MPI_Group handle) {
  const ProcessGroup& group = *object_of<ProcessGroup>(handle);
  if (group.members.size() == 0) return nullptr;
  if (own_rank_in(group.members) == MPI_UNDEFINED) {
    fail(MPI_ERR_GROUP, "this process is not in the group.\nCall it only on the group's members.");
  }
  return &group;
}

MPI_Comm publish_as_asked(const CommPointer& comm, const ProcessGroup& group,
                          const CommRequest& request) {
  comm->set_error_handler(handler_for<Comm>(request.handler));
  comm->hints.take_from(request.info);
  comm->session_buffer = group.session_buffer;
  return publish(comm);
}

}  // namespace

MPI_Session start_session(MPI_Info info, MPI_Errhandler handler) {
  const auto& found = handler_for<Session>(handler);
  const auto session = std::make_shared<Session>();
  session->set_error_handler(found);
  // The library is always thread safe, so the level is only what the program says of itself.
  const std::string level = hint(info, "thread_level").value_or("MPI_THREAD_MULTIPLE");
  const auto is_named = [&](int known) { return level == name_of_level(known); };
  if (std::ranges::none_of(std::array{MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED,
                                      MPI_THREAD_MULTIPLE},
                           is_named)) {
    fail(MPI_ERR_INFO_VALUE, "thread_level '%s' is none.\nUse MPI_THREAD_MULTIPLE, for one.",
         level.c_str());
  }
  session->hints.set("thread_level", level);
  session->hints.set("mpi_memory_alloc_kinds", "mpi,system");
  hold_job(Holder::session, true);
  return publish(session);
}

void end_session(MPI_Session& handle) {
  // Exit handlers finalize whatever has happened.
  if (is_cut_off()) return;
  const std::shared_ptr<SendBuffer> buffer = session_of(handle)->send_buffer;
  prepare_to_let_go(Holder::session);
  finish(buffer->flush(), MPI_STATUS_IGNORE);
  // The program may free a send's memory after this. Other sessions' sends may take longer.
  wait_for_abandoned_sends_of(*buffer);
  free_handle<Session>({&handle, "session"});
  let_go_of_job();
}

void name_process_set(Named<int> index, int& room, char* name) {
  if (index.value < 0 || index.value >= std::ssize(kProcessSets)) {
    fail(MPI_ERR_ARG, "n %d is out of range: there are %zu process sets.", index.value,
         kProcessSets.size());
  }
  const std::string_view found = kProcessSets[static_cast<std::size_t>(index.value)];
  if (non_negative({room, "pset_len"}) > 0) copy_text(found, name, room);
  room = static_cast<int>(found.size()) + 1;
}

MPI_Info describe_process_set(std::string_view name) {
  auto info = std::make_shared<Info>();
  info->set("mpi_size", std::to_string(process_set(name).size()));
  return publish(std::move(info));
}

MPI_Group group_of_process_set(const Session& session, std::string_view name) {
  return make_group(process_set(name), session.send_buffer);
}

MPI_Comm create_from_group(MPI_Group handle, const CommRequest& request) {
  const ProcessGroup* group = own_group(handle);
  if (!group) return MPI_COMM_NULL;
  const std::uint64_t context = context_for(Purpose::group, group->members, request.tag);
  return publish_as_asked(std::make_shared<Comm>(group->members, context), *group, request);
}

MPI_Comm bridge_groups(MPI_Group local, Named<int> leader, Named<MPI_Group> remote,
                       const CommRequest& request) {
  const ProcessGroup* group = own_group(local);
  if (!group) return MPI_COMM_NULL;
  Comm side(group->members, context_for(Purpose::side, group->members, request.tag));
  std::vector<int> pes;
  if (side.rank == rank_below(leader, side.size())) pes = listed(members_of(remote));
  std::size_t count = pes.size();
  side.group().run(&Group::broadcast, &count, &count, sizeof count, leader.value);
  if (count == 0) return MPI_COMM_NULL;
  pes.resize(count);
  side.group().run(&Group::broadcast, pes.data(), pes.data(), count * sizeof(int), leader.value);

  const PeList others(std::move(pes));
  require_disjoint(others, group->members);
  const bool comes_first = group->members[0] < others[0];
  std::vector<int> both = listed(comes_first ? group->members : others);
  for (const int pe : listed(comes_first ? others : group->members)) both.push_back(pe);
  const std::uint64_t context =
      context_for(Purpose::both_sides, PeList(std::move(both)), request.tag);
  return publish_as_asked(std::make_shared<Comm>(group->members, context, others), *group, request);
}

}  // namespace farside::mpi
