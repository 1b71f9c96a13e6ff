// The turns that a stream gives to the tasks of collectives, in a job of one PE.
#include <gtest/gtest.h>

#include <deque>

#include "runtime/job/lifecycle.hpp"

namespace farside {
namespace {

constexpr std::uint64_t kContext = 12345;

Schedule new_schedule(Job& job) { return job.resources().schedule(kContext, 0, nullptr); }

Payload payload_of(int& value) { return {reinterpret_cast<std::byte*>(&value), sizeof value}; }

/// Does what a board's step does without a board: it awaits a schedule of messages in its turn.
struct Receiving final : Task {
  Receiving(Job& job, Turns& turns, int tag) : schedule(new_schedule(job)) {
    schedule.in_turn(turns, [this, &job, &turns, tag] { return receive(job, turns, tag); });
    schedule.start(this);
    job.messenger().stream_of(kContext).start(*this);
  }

  Coroutine receive(Job& job, const Turns& turns, int tag) {
    Schedule messages = new_schedule(job);
    messages.receive({kContext, 0, tag}, payload_of(value));
    messages.start(turns.task());
    co_await messages;
    co_return true;
  }

  Advance advance() override { return ++visits, schedule.advance(); }
  void finish() override { is_done = true; }

  Schedule schedule;
  int value = -1;
  int visits = 0;
  bool is_done = false;
};

TEST(Tasks, AStepThatAwaitsMessagesInItsTurnIsWokenAndNotPolled) {
  constexpr int kTasks = 100;
  Job& job = acquire_job("the test");
  {
    std::deque<Turns> lines(kTasks / 2);
    std::deque<Receiving> tasks;
    for (int tag = 0; tag < kTasks; ++tag) {
      tasks.emplace_back(job, lines[static_cast<std::size_t>(tag / 2)], tag);
    }
    for (int tag = 0; const Receiving& task : tasks) {
      for (int poll = 0; poll < 10; ++poll) job.poll();
      EXPECT_FALSE(task.is_done);
      Schedule sending = job.resources().schedule(kContext, 0, &job);
      sending.send(0, {kContext, 0, tag}, payload_of(tag));
      sending.run();
      wait_for(job, [&] { return task.is_done; });
      EXPECT_EQ(task.value, tag++);
      EXPECT_LE(task.visits, 4);
    }
  }
  release_job();
}

}  // namespace
}  // namespace farside
