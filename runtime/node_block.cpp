#include "runtime/node_block.hpp"

#include <sys/random.h>

#include <cinttypes>

#include "base/diagnostics.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"
#include "memheap/shared_file.hpp"
#include "runtime/algorithms.hpp"
#include "runtime/job.hpp"
#include "transport/shm/rendezvous.hpp"

namespace farside {

NodeBlock::NodeBlock(const Group& group, std::size_t bytes) {
  bytes = round_up(bytes, page_size());
  Collectives& members = group.collectives();
  // Random, so that nobody else can take the name first.
  std::uint64_t name = 0;
  if (::getentropy(&name, sizeof name) != 0) fatal_errno("window", "get random bytes");
  members.broadcast(&name, &name, sizeof name, 0);

  const SharedFile file("farside-window", group.rank() == 0 ? bytes : 0);
  // The host must go on admitting guests while it waits, since its socket's backlog may be short.
  const auto fence = [&](const std::function<void()>& meanwhile) {
    Schedule schedule(group.rank(), group.size());
    MessagePost post(group.job(), group.pes(), name);
    algorithms::barrier(schedule);
    wait_for(group.job(), [&] {
      if (meanwhile) meanwhile();
      return schedule.advance(post);
    });
  };
  shm::Rendezvous rendezvous(group.rank(), fence, format("farside-%016" PRIx64, name),
                             file.descriptor(), file.descriptor());
  mapping_ = std::make_unique<Mapping>(rendezvous.neighbours().front().pool.get(),
                                       Mapping::Shape{bytes, bytes}, 0);
}

NodeBlock::~NodeBlock() = default;

}  // namespace farside
