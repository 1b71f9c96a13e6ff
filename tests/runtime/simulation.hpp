// The ranks of a collective in one thread, with a network that takes every liberty of the
// messenger.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <random>
#include <tuple>
#include <vector>

#include "runtime/collectives/members.hpp"

namespace farside::test {

class Simulation {
 public:
  using Write = std::function<void(const Members& members)>;

  struct Cost {
    int rounds = 0;
    std::size_t messages = 0;
    std::size_t bytes = 0;
    std::size_t most_sent = 0;      ///< By one rank.
    std::size_t most_received = 0;  ///< By one rank.
  };

  Simulation(int ranks, const Write& write) : everyone_(0, 1, ranks) {
    for (int rank = 0; rank < ranks; ++rank) {
      Rank& own = ranks_.emplace_back(*this, rank);
      write(Members(own.schedule, everyone_, rank));
    }
  }

  /// Ranks and messages move in a random order. A send is copied at once, or read as late as can
  /// be. `straggler` starts only when the others have got as far as they can.
  void run(std::mt19937_64& random, int straggler = -1) {
    start([&] { return random() % 2 == 0; });
    bool has_straggler_begun = straggler < 0;
    for (int idle = 0; !are_all_done();) {
      bool has_moved = random() % 2 == 0 && deliver_one(random());
      Rank& rank = ranks_[random() % ranks_.size()];
      if (has_straggler_begun || rank.pe != straggler) has_moved |= rank.advance();
      ASSERT_TRUE(has_straggler_begun || !rank.is_done) << "rank " << rank.pe << " has not waited";
      idle = has_moved ? 0 : idle + 1;
      if (idle < 40 * std::ssize(ranks_)) continue;
      ASSERT_FALSE(std::exchange(has_straggler_begun, true)) << "deadlock";
      idle = 0;
    }
    EXPECT_TRUE(flights_.empty()) << "a message is left for the next collective to find";
  }

  /// In a round, every rank does all that it can, and then every message arrives.
  Cost run_in_rounds() {
    start([] { return true; });
    Cost cost;
    for (;; ++cost.rounds) {
      for (Rank& rank : ranks_) {
        while (rank.advance()) continue;
      }
      if (!deliver_one(0)) break;
      while (deliver_one(0)) continue;
    }
    EXPECT_TRUE(are_all_done());
    for (const Rank& rank : ranks_) {
      cost.messages += rank.messages;
      cost.bytes += rank.sent;
      cost.most_sent = std::max(cost.most_sent, rank.sent);
      cost.most_received = std::max(cost.most_received, rank.received);
    }
    return cost;
  }

 private:
  using Key = std::tuple<int, int, int>;  // The receiver, the sender and the tag.

  struct Flight {
    bool is_sent = false;
    Transfer* send = nullptr;  ///< Null if it has been copied.
    std::vector<std::byte> copy;
    Transfer* receive = nullptr;
  };

  struct Rank final : Port {
    Rank(Simulation& its_world, int its_pe) : world(its_world), pe(its_pe) {}

    void lock() override {}
    void unlock() override {}
    void wake(Task& /*task*/) override {}
    void send(Transfer& transfer) override {
      const Key key{transfer.pe, pe, transfer.envelope.tag};
      Flight& flight = world.flights_[key];
      flight.is_sent = true;
      flight.send = &transfer;
      ++messages;
      sent += transfer.data.size();
      if (flight.receive) world.matched_.push_back(key);
      if (!world.is_eager_()) return;
      flight.copy.assign(transfer.data.first(), transfer.data.first() + transfer.data.size());
      std::exchange(flight.send, nullptr)->finish({});
    }
    void receive(Transfer& transfer) override {
      const Key key{pe, transfer.envelope.source, transfer.envelope.tag};
      world.flights_[key].receive = &transfer;
      received += transfer.data.size();
      if (world.flights_[key].is_sent) world.matched_.push_back(key);
    }
    bool advance() {
      if (is_done) return false;
      const Advance result = schedule.advance();
      is_done = result.is_done;
      return result.has_moved || is_done || result.must_poll;  // Only a long copy polls here.
    }

    Simulation& world;
    int pe;
    Schedule schedule{*this, pe, 0, 0, nullptr};
    bool is_done = false;
    std::size_t messages = 0;
    std::size_t sent = 0;
    std::size_t received = 0;
  };

  void start(std::function<bool()> is_eager) {
    is_eager_ = std::move(is_eager);
    for (Rank& rank : ranks_) {
      rank.is_done = false;
      rank.schedule.start();
    }
  }

  bool are_all_done() const { return std::ranges::all_of(ranks_, &Rank::is_done); }

  bool deliver_one(std::size_t choice) {
    if (matched_.empty()) return false;
    std::swap(matched_[choice % matched_.size()], matched_.back());
    const Flight flight = std::move(flights_.extract(matched_.back()).mapped());
    matched_.pop_back();
    const Payload data =
        flight.send ? flight.send->data : Payload(flight.copy.data(), flight.copy.size());
    EXPECT_EQ(data.size(), flight.receive->data.size());
    data.copy_to(flight.receive->data);
    flight.receive->finish({});
    if (flight.send) flight.send->finish({});
    return true;
  }

  PeList everyone_;
  std::deque<Rank> ranks_;
  std::map<Key, Flight> flights_;
  std::vector<Key> matched_;
  std::function<bool()> is_eager_;
};

}  // namespace farside::test
