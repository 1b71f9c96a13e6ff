#include "runtime/job/node_block.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>

#include <cinttypes>

#include "base/abstract_address.hpp"
#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "memheap/shared_file.hpp"
#include "transport/shm/descriptor_passing.hpp"

namespace farside {
namespace {

AbstractAddress address_of(std::uint64_t name) {
  return AbstractAddress(format("farside-%016" PRIx64, name));
}

void give_out(Group& group, Progress& progress, int file) {
  // Random, so that nobody else can take the name first.
  std::uint64_t name = 0;
  if (::getentropy(&name, sizeof name) != 0) fatal_errno(activity.routine, "get random bytes");
  const Descriptor listener = shm::make_socket();
  if (address_of(name).bind(listener.get()) != 0 || ::listen(listener.get(), SOMAXCONN) != 0) {
    fatal_errno(activity.routine, "listen on a Unix socket");
  }
  ::fcntl(listener.get(), F_SETFL, O_NONBLOCK);
  group.run(&Group::broadcast, &name, &name, sizeof name, 0);
  for (int served = 1; served < group.size(); ++served) {
    Descriptor guest;
    wait_for(progress, [&] { return static_cast<bool>(guest = shm::accept_own_user(listener)); });
    shm::send_descriptors(guest, bytes_of(name), {&file, 1});
  }
}

Descriptor fetch(Group& group) {
  std::uint64_t name = 0;
  group.run(&Group::broadcast, &name, &name, sizeof name, 0);
  const Descriptor socket = shm::make_socket();
  std::vector<Descriptor> files;
  if (TEMP_FAILURE_RETRY(address_of(name).connect(socket.get())) != 0 ||
      shm::receive_descriptors(socket, std::as_writable_bytes(std::span(&name, 1)), files) == 0) {
    shm::report_lost_neighbour();
  }
  return std::move(files.front());
}

}  // namespace

NodeBlock::NodeBlock(Job& job, PeList pes, std::uint64_t id, std::size_t bytes) {
  bytes = round_up(bytes, page_size());
  Group group(job.resources(), std::move(pes), id);
  if (group.rank() > 0) {
    map(fetch(group).get(), bytes);
    return;
  }
  const SharedFile file("farside-block", 0);
  if (file.resize(bytes)) map(file.descriptor(), bytes);
  if (group.size() > 1) give_out(group, job, file.descriptor());
}

NodeBlock::~NodeBlock() {
  if (mapped_.base) ::munmap(mapped_.base, mapped_.bytes);
}

void NodeBlock::map(int file, std::size_t bytes) {
  void* base = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (base != MAP_FAILED) mapped_ = {static_cast<std::byte*>(base), bytes};
}

}  // namespace farside
