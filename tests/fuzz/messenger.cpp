// The messenger's headers, from a peer on the node and one on a network, amid sends and receives.
#include "runtime/messages/messenger.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <vector>

#include "tests/fuzz/harness.hpp"
#include "tests/fuzz/pool.hpp"
#include "transport/fabric.hpp"
#include "transport/shm/cross_memory.hpp"

namespace farside {

constinit thread_local Activity activity;

namespace {

/// So that the sanitizer checks every byte that a copy would read.
void touch(const void* source, std::size_t bytes) {
  const auto* first = static_cast<const char*>(source);
  const std::vector<char> copy(first, first + bytes);
  test::check(copy.size() == bytes, "a source can be read");
}

}  // namespace

// These take the place of transport/shm/cross_memory.cpp, or the input would name other processes.
shm::ForeignBuffer::ForeignBuffer(const void* /*first*/) {}
bool shm::ForeignBuffer::is_reachable() const {
  return process_ >= 0 && (first_ ^ witness_address_ ^ witness_) % 2 == 0;
}
bool shm::ForeignBuffer::read(std::size_t /*offset*/, void* dest, std::size_t bytes) const {
  return std::memset(dest, 1, bytes), is_reachable();
}
bool shm::ForeignBuffer::write(std::size_t /*offset*/, const void* source,
                               std::size_t bytes) const {
  return touch(source, bytes), true;
}

namespace test {
namespace {

constexpr int kPes = 3;  // This one, its neighbour, and one on another node.

/// One step of the input. Its numbers are small, so that they often name something.
struct Step {
  enum Action : std::uint8_t { kReceive, kSend, kCancel, kPoll, kActions = 8 };  // Or else arrive.

  std::uint8_t action;
  std::uint8_t pe;
  std::uint8_t kind;
  std::uint8_t subject;
  std::uint8_t words;
  std::array<std::uint8_t, 8> body;
};

std::size_t size_from(std::uint8_t number) {
  return std::size_t{number % 16U} << (number / 64 * 5);
}

/// It takes every second message, and copies take a poll.
class FakeNetwork final : public Fabric, private Channel {
 public:
  explicit FakeNetwork(bool is_rdma) : is_rdma_(is_rdma) {}

 private:
  struct Exposed final : Exposure {
    SymmetricAddress address() const override { return {Segment::heap, 0}; }
    Bytes descriptor() const override { return bytes_of(key); }
    std::uint64_t key = 0;
  };

  std::string description() const override { return "none"; }
  bool is_on_sockets() const override { return !is_rdma_; }
  bool has_rdma() const override { return is_rdma_; }
  std::size_t max_message_bytes() const override { return 8160; }
  bool try_send(unsigned, int, std::size_t bytes, FunctionRef<void(std::byte*)> fill,
                Dispatch) override {
    check(bytes <= max_message_bytes(), "a message fits in a packet");
    if (++calls_ % 2 == 0) return false;
    return fill(std::vector<std::byte>(bytes).data()), true;
  }
  void send_packed(unsigned) override {}
  void say_farewell(Bytes) override {}
  void poll_soon() override {}
  void take_over() override {}
  void expect_threads() override {}
  Channel& channel_of(unsigned) override { return *this; }
  std::unique_ptr<Exposure> expose(Span, farside::Exposed) override {
    return std::make_unique<Exposed>();
  }

  Ticket start_get(int, Span dest, Bytes, std::size_t) override {
    return std::memset(dest.base, 1, dest.bytes), 1;
  }
  Ticket start_put(int, Bytes, std::size_t, Span source) override {
    return touch(source.base, source.bytes), 1;
  }
  bool is_complete(int, Ticket) override { return ++calls_ % 2 == 0; }
  void fence(int) override {}

  static void refuse() { check(false, "the messenger never waits for a channel"); }
  void put(int, SymmetricAddress, const void*, std::size_t, Buffer) override { refuse(); }
  void put_with_signal(int, SymmetricAddress, const void*, std::size_t, Buffer, SymmetricAddress,
                       const AtomicRequest&) override {
    refuse();
  }
  void get(int, void*, SymmetricAddress, std::size_t, Buffer) override { refuse(); }
  void put_strided(int, SymmetricAddress, const void*, const Strided&) override { refuse(); }
  void get_strided(int, void*, SymmetricAddress, const Strided&) override { refuse(); }
  void atomic(int, SymmetricAddress, const AtomicRequest&, void*, Buffer) override { refuse(); }
  void fence() override { refuse(); }
  void flush(Completion) override { refuse(); }
  void flush(int, Completion) override { refuse(); }
  void expect_batch(bool) override { refuse(); }
  Ticket start_flush(int, Completion) override { return refuse(), 0; }
  void forget(int, SymmetricAddress) override { refuse(); }

  bool is_rdma_;
  unsigned calls_ = 0;
};

/// Its memory goes when it finishes, so that a later access is a finding.
struct Checked final : Transfer {
  explicit Checked(std::size_t bytes) : memory(new std::byte[bytes]()) {
    data = {memory.get(), bytes};
  }
  void finish(const Receipt& receipt) override {
    check(memory != nullptr, "a transfer finishes once");
    check(receipt.bytes <= data.size(), "a receive takes no more than it has room for");
    memory.reset();
  }

  std::unique_ptr<std::byte[]> memory;
};

/// With empty inboxes and free pipes.
const shm::Node& fresh_node() {
  static const shm::Node* node = [] {
    const SharedFile pool("pool", control_area::kBytes + page_size());
    const SharedFile globals("globals", page_size());
    std::vector<shm::Neighbour> neighbours(2);
    neighbours[1] = {{1, 0, {}, {0, 0, page_size()}},
                     Descriptor(dup(pool.descriptor())),
                     Descriptor(dup(globals.descriptor()))};
    auto* made = new shm::Node(0, kPes, neighbours, small_pool());
    made->grow_heaps(page_size());
    made->map_globals();
    return made;
  }();
  for (const int pe : node->pes()) {
    while (node->inbox_of(pe).read([](Bytes) {})) continue;
    node->pipes_of(pe).claimed = 0;
    for (shm::Pipe& pipe : node->pipes_of(pe).pipes) {
      while (pipe.read([](Bytes) {})) continue;
    }
  }
  return *node;
}

void play(Messenger& messenger, std::deque<Checked>& transfers, const Step& step) {
  Stream& stream = messenger.stream(0);
  const int tag = step.subject % 2;
  const unsigned action = step.action % Step::kActions;
  if (action == Step::kPoll) {
    messenger.poll();
  } else if (action > Step::kPoll) {
    const auto kind = static_cast<Header::Kind>(step.kind % 16);
    const int pe = step.pe < 250 ? 1 + step.pe % 2 : kPes;
    const bool is_tagged = kind <= Header::Kind::ready_to_send;
    const Header header{{is_tagged ? 0U : step.subject % 4U, 0, tag}, pe, kind};
    std::vector<std::byte> message(bytes_of(header).begin(), bytes_of(header).end());
    for (const std::uint8_t number : std::span(step.body).first(step.words % 9)) {
      const std::uint64_t word = size_from(number);
      message.insert(message.end(), bytes_of(word).begin(), bytes_of(word).end());
    }
    messenger.deliver(message);
  } else if (const std::lock_guard lock(stream); action == Step::kCancel) {
    if (step.subject < transfers.size() && transfers[step.subject].memory) {
      stream.cancel(transfers[step.subject]);
    }
  } else {
    Checked& transfer = transfers.emplace_back(size_from(step.kind));
    transfer.envelope = {0, 0, tag};
    transfer.pe = action == Step::kSend ? step.pe % kPes : 0;
    transfer.is_synchronous = step.words % 2 != 0;
    action == Step::kSend ? stream.send(transfer) : stream.receive(transfer);
  }
}

}  // namespace

void fuzz(std::string_view input) {
  Settings settings{};
  settings.unexpected_limit = 1 << 16;
  settings.single_copy = true;
  FakeNetwork network(input.size() % 2 == 0);
  std::deque<Checked> transfers;
  const auto messenger =
      std::make_unique<Messenger>(0, kPes, settings, small_pool(), fresh_node(), &network, false);
  is_refused([&] {
    for (Step step{}; input.size() >= sizeof step; input.remove_prefix(sizeof step)) {
      std::memcpy(&step, input.data(), sizeof step);
      play(*messenger, transfers, step);
    }
  });
}

}  // namespace test
}  // namespace farside
