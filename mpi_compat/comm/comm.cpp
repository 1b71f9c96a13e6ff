#include "mpi_compat/comm/comm.hpp"

#include <atomic>

#include "base/activity.hpp"
#include "base/text.hpp"

namespace farside::mpi {

Comm::Comm(PeList its_members, std::uint64_t its_context, const std::optional<PeList>& remote)
    : members(std::move(its_members)),
      rank(members.rank_of(running_job().pe()).value()),
      context(its_context & ~(kCollectiveBit | 3)),
      local(remote ? std::make_shared<Comm>(members, hash_of(~context, 0)) : nullptr),
      peers_(remote.value_or(members)) {}

std::uint64_t agree_on_context(const PeList& members, std::uint64_t key) {
  static constinit std::atomic<std::uint64_t> chosen{0};
  Job& job = running_job();
  const int size = members.size();
  const int rank = members.rank_of(job.pe()).value();
  for (int other = 0; other < size; ++other) key = hash_of(key, members[other]);
  const Envelope envelope{context_in(0, key) | kCollectiveBit, 0, 0};

  // Down a binomial tree. A `Group` would need a context of its own.
  const int parent = members[rank & (rank - 1)];
  std::uint64_t context = rank == 0 ? hash_of(key, ++chosen) : 0;
  Schedule schedule = job.resources().schedule(envelope.context, 0, &job);
  const Step known = rank == 0 ? nullptr : schedule.receive(envelope, {&context, sizeof context});
  for (int bit = 1; (rank & bit) == 0 && rank + bit < size; bit *= 2) {
    schedule.send(members[rank + bit], envelope, {&context, sizeof context}, {known});
  }
  const Awaiting awaiting([&] {
    return rank == 0 ? std::string("the group's other members")
                     : format("PE %d to make this call with the same group and tag", parent);
  });
  schedule.run();
  return context;
}

void refuse_comm(MPI_Comm comm) {
  running_job();
  refuse_handle(MPI_ERR_COMM, "comm", Comm::kNoun, number_of(comm), comm == MPI_COMM_NULL);
}

Comm& intracomm_of(MPI_Comm comm) {
  Comm& found = *comm_of(comm);
  if (found.is_inter())
    fail(MPI_ERR_COMM, "comm is an inter-communicator.\nUse MPI_Intercomm_merge first.");
  return found;
}

Comm& intercomm_of(MPI_Comm comm) {
  Comm& found = *comm_of(comm);
  if (!found.is_inter()) fail(MPI_ERR_COMM, "comm is no inter-communicator.");
  return found;
}

}  // namespace farside::mpi
