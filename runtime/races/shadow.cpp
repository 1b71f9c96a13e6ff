#include "runtime/races/shadow.hpp"

#include <utility>

namespace farside::races {

void Shadow::initialize() {
  pthread_mutexattr_t attributes;
  ::pthread_mutexattr_init(&attributes);
  ::pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  ::pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ADAPTIVE_NP);
  ::pthread_mutex_init(&mutex_, &attributes);
  ::pthread_mutexattr_destroy(&attributes);
}

void Shadow::drop(std::uint32_t& link) {
  const std::uint32_t dropped = link;
  link = std::exchange(records_[dropped].next, std::exchange(spare_, dropped));
}

void Shadow::add(const Record& record, FunctionRef<void(const Record&)> forget) {
  if (spare_ == 0 && made_ == records_.size() - 1) {
    for (std::uint32_t& first : buckets_) {
      for (; first != 0; drop(first)) forget(records_[first]);
    }
  }
  const std::uint32_t index = spare_ != 0 ? std::exchange(spare_, records_[spare_].next) : ++made_;
  records_[index] = record;
  records_[index].next = std::exchange(bucket_of(record.block), index);
}

}  // namespace farside::races
