#include "runtime/node_block.hpp"

#include <sys/random.h>

#include <cinttypes>

#include "base/diagnostics.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"
#include "memheap/shared_file.hpp"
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
  shm::Rendezvous rendezvous(
      group.rank(), [&](const auto& /*meanwhile*/) { members.sync(); },
      format("farside-%016" PRIx64, name), file.descriptor(), file.descriptor());
  mapping_ = std::make_unique<Mapping>(rendezvous.neighbours().front().pool.get(),
                                       Mapping::Shape{bytes, bytes}, 0);
}

NodeBlock::~NodeBlock() = default;

}  // namespace farside
