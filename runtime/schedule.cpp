#include "runtime/schedule.hpp"

#include <cstring>

namespace farside {
namespace {

std::byte* bytes_at(void* address) { return static_cast<std::byte*>(address); }
const std::byte* bytes_at(const void* address) { return static_cast<const std::byte*>(address); }

}  // namespace

std::byte* Schedule::scratch(std::size_t bytes) {
  return scratch_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(bytes)).get();
}

void Schedule::send(int rank, const void* data, std::size_t bytes) {
  steps_.push_back({.kind = Step::Kind::send, .amount = bytes, .in = bytes_at(data), .rank = rank});
}

void Schedule::receive(int rank, void* data, std::size_t bytes) {
  steps_.push_back(
      {.kind = Step::Kind::receive, .amount = bytes, .out = bytes_at(data), .rank = rank});
}

void Schedule::copy(void* dest, const void* source, std::size_t bytes) {
  if (dest == source) return;
  steps_.push_back({Step::Kind::copy, bytes, bytes_at(dest), bytes_at(source)});
}

void Schedule::zero(void* dest, std::size_t bytes) {
  steps_.push_back({Step::Kind::zero, bytes, bytes_at(dest)});
}

void Schedule::combine(Reducer reducer, void* out, const void* left, const void* right,
                       std::size_t count) {
  steps_.push_back({Step::Kind::combine, count, bytes_at(out), bytes_at(left), 0, right, reducer});
}

bool Schedule::advance(Post& post) {
  while (next_ < steps_.size() && run(steps_[next_], post)) ++next_;
  return next_ == steps_.size();
}

bool Schedule::run(Step& step, Post& post) {
  if (step.amount == 0) return true;
  std::size_t done = step.amount;
  switch (step.kind) {
    case Step::Kind::send:
      done = post.send(step.rank, {step.in, step.amount});
      step.in += done;
      break;
    case Step::Kind::receive:
      done = post.receive(step.rank, {step.out, step.amount});
      step.out += done;
      break;
    case Step::Kind::copy: std::memmove(step.out, step.in, step.amount); break;
    case Step::Kind::zero: std::memset(step.out, 0, step.amount); break;
    case Step::Kind::combine: step.reducer.apply(step.out, step.in, step.right, step.amount); break;
  }
  step.amount -= done;
  return step.amount == 0;
}

}  // namespace farside
