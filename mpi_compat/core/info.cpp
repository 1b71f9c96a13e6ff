#include "mpi_compat/core/info.hpp"

namespace farside::mpi {

void Info::set(std::string_view key, std::string_view value) {
  const std::lock_guard lock(mutex_);
  if (const auto found = places_.find(key); found != places_.end()) {
    found->second->second.second = value;
    return;
  }
  const std::uint64_t order = entries_.empty() ? 0 : entries_.rbegin()->first + 1;
  Entries added{{order, Entry(key, value)}};
  const auto place = places_.emplace(added.begin()->second.first, entries_.end()).first;
  place->second = entries_.insert(entries_.end(), added.extract(order));
}

void Info::erase(std::string_view key) {
  const std::lock_guard lock(mutex_);
  const auto place = places_.extract(key);
  if (!place) fail(MPI_ERR_INFO_NOKEY, "info has no key '%s'.", std::string(key).c_str());
  if (cursor_index_ > 0 && place.mapped()->first <= cursor_->first) {
    if (place.mapped() == cursor_) --cursor_;
    --cursor_index_;
  }
  entries_.erase(place.mapped());
}

std::optional<std::string> Info::get(std::string_view key) const {
  const std::lock_guard lock(mutex_);
  const auto found = places_.find(key);
  return found == places_.end() ? std::nullopt : std::optional(found->second->second.second);
}

int Info::size() const {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(entries_.size());
}

std::string Info::key(int index) const {
  const std::lock_guard lock(mutex_);
  if (index < 0 || index >= std::ssize(entries_)) {
    fail(MPI_ERR_ARG, "n %d is out of range: info has %zu keys.", index, entries_.size());
  }
  const int last = static_cast<int>(entries_.size()) - 1;
  const int step = index - std::exchange(cursor_index_, index);
  cursor_ = index <= std::abs(step)          ? std::next(entries_.begin(), index)
            : last - index <= std::abs(step) ? std::prev(entries_.end(), last - index + 1)
                                             : std::next(cursor_, step);
  return cursor_->second.first;
}

std::vector<Info::Entry> Info::entries() const {
  const std::lock_guard lock(mutex_);
  std::vector<Entry> all;
  all.reserve(entries_.size());
  for (const auto& [order, entry] : entries_) all.push_back(entry);
  return all;
}

std::shared_ptr<Info> Info::copy() const {
  auto twin = std::make_shared<Info>();
  twin->take_from(*this);
  return twin;
}

void Info::take_from(MPI_Info other) {
  if (other != MPI_INFO_NULL) take_from(*object_of<Info>(other));
}

void Info::take_from(const Info& other) {
  for (const auto& [key, value] : other.entries()) set(key, value);
}

std::optional<std::string> hint(MPI_Info info, std::string_view key) {
  return info == MPI_INFO_NULL ? std::nullopt : object_of<Info>(info)->get(key);
}

std::string_view info_key(Named<const char*> key) {
  const std::string_view typed = key.value ? key.value : "";
  if (typed.empty() || typed.size() >= MPI_MAX_INFO_KEY) {
    fail(MPI_ERR_INFO_KEY, "key has %zu characters.\nUse 1 to %d.", typed.size(),
         MPI_MAX_INFO_KEY - 1);
  }
  return typed;
}

std::string_view info_value(Named<const char*> value) {
  if (!value.value || text(value).size() > MPI_MAX_INFO_VAL) {
    fail(MPI_ERR_INFO_VALUE, "value is null, or longer than MPI_MAX_INFO_VAL.");
  }
  return value.value;
}

Count get_info_value(MPI_Info info, Named<const char*> key, Count room, char* value) {
  const auto found = object_of<Info>(info)->get(info_key(key));
  if (!found) return 0;
  if (room > 0) copy_text(*found, value, room);
  return std::ssize(*found) + 1;
}

bool get_info_string(MPI_Info info, Named<const char*> key, Named<int*> room, char* value) {
  const Count needed = get_info_value(info, key, non_negative({out(room), room.name}), value);
  if (needed > 0) out(room) = static_cast<int>(needed);
  return needed > 0;
}

bool get_info_length(MPI_Info info, Named<const char*> key, Named<int*> length) {
  const Count needed = get_info_value(info, key, 0, nullptr);
  if (needed > 0) out(length) = static_cast<int>(needed - 1);
  return needed > 0;
}

}  // namespace farside::mpi
