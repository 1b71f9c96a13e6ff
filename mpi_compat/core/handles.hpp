// A handle is a small number that indexes a table of its kind. So a wrong one is always noticed,
// and converts to an integer as it is. The ABI's predefined handles are the numbers below 1024.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/activity.hpp"
#include "mpi_compat/core/arguments.hpp"
#include "mpi_compat/core/checking.hpp"
#include "runtime/job/program_call.hpp"

namespace farside::mpi {

template <class Handle>
std::uintptr_t number_of(Handle handle) {
  return reinterpret_cast<std::uintptr_t>(handle);
}
template <class Handle>
int to_int(Handle handle) {
  return static_cast<int>(number_of(handle));
}
template <class Handle>
Handle from_int(std::intptr_t number) {
  return reinterpret_cast<Handle>(number);
}

inline constexpr std::uintptr_t kFirstDynamicHandle = 4096;

/// Slots never move, so finding one takes no lock. They are never freed either, since the
/// program's destructors may still call MPI.
template <class Slot>
class Slots {
 public:
  Slot* find(std::uintptr_t number) const {
    Slot* chunk = number / kChunk < chunks_.size() ? chunks_[number / kChunk] : nullptr;
    return chunk ? chunk + number % kChunk : nullptr;
  }

  Slot& make(std::uintptr_t number) {
    if (number / kChunk >= chunks_.size()) {
      fail(MPI_ERR_NO_MEM,
           "there are 16 million handles of one kind, which is the limit.\nFree some.");
    }
    Slot*& chunk = chunks_[number / kChunk];
    if (!chunk) chunk = new Slot[kChunk];
    return chunk[number % kChunk];
  }

 private:
  static constexpr std::size_t kChunk = 1024;
  std::array<Slot*, 16384> chunks_{};
};

/// The base of every object that has a handle. See `FARSIDE_MPI_HANDLE`.
struct Handled {
  std::uintptr_t number = 0;                ///< While the program has a handle for it.
  std::optional<ProgramCall> made_at = {};  ///< With check=full, if the program should free it.
};

template <class Object>
class HandleTable {
 public:
  const std::shared_ptr<Object>* find(std::uintptr_t number) const {
    const Slot* slot = slots_.find(number);
    return slot && slot->object ? &slot->object : nullptr;
  }

  /// An object that has a handle keeps it, for one more reference.
  std::uintptr_t add(std::shared_ptr<Object> object) {
    const std::lock_guard lock(mutex_);
    if (object->number == 0) {
      object->number = unused_number();
      object->made_at = checks_fully() && activity.routine
                            ? std::optional(ProgramCall(activity.routine))
                            : std::nullopt;
    }
    Slot& slot = slots_.make(object->number);
    ++slot.references;
    if (!slot.object) slot.object = std::move(object);
    return slot.object->number;
  }

  /// A predefined handle stays.
  void release(std::uintptr_t number) {
    if (number < kFirstDynamicHandle) return;
    std::shared_ptr<Object> last;  // It may hold other objects, so it goes after the lock.
    const std::lock_guard lock(mutex_);
    Slot& slot = *slots_.find(number);
    if (--slot.references > 0) return;
    last.swap(slot.object);
    last->number = 0;
    spare_->push_back(number);
  }

  int references(std::uintptr_t number) {
    const std::lock_guard lock(mutex_);
    return slots_.find(number)->references;
  }

  /// Calls `visit(object, references)` for each that the program should free.
  template <class Visit>
  void for_each_made(Visit visit) {
    const std::lock_guard lock(mutex_);
    for (std::uintptr_t index = 0; index < made_; ++index) {
      const Slot* slot = slots_.find(kFirstDynamicHandle + index);
      if (slot && slot->object && slot->object->made_at) visit(*slot->object, slot->references);
    }
  }

 private:
  struct Slot {
    std::shared_ptr<Object> object;
    int references = 0;
  };

  /// The oldest number comes back first, and late, so that a stale handle is noticed.
  std::uintptr_t unused_number() {
    if (!spare_) spare_ = new std::deque<std::uintptr_t>;
    if (spare_->size() < 256) return kFirstDynamicHandle + made_++;
    const std::uintptr_t number = spare_->front();
    spare_->pop_front();
    return number;
  }

  Slots<Slot> slots_;
  std::mutex mutex_;
  std::deque<std::uintptr_t>* spare_ = nullptr;
  std::uintptr_t made_ = 0;
};

template <class Object>
inline constinit HandleTable<Object> handles;

[[noreturn, gnu::cold]] void refuse_handle(int code, const char* argument, const char* noun,
                                           std::uintptr_t number, bool is_null);

template <class Object>
[[gnu::always_inline]] inline const std::shared_ptr<Object>& object_of(
    Named<typename Object::Handle> handle) {
  const std::uintptr_t number = number_of(handle.value);
  const auto* found = handles<Object>.find(number);
  if (!found) [[unlikely]] {
    refuse_handle(Object::kErrorClass, handle.name, Object::kNoun, number,
                  handle.value == Object::null());
  }
  return *found;
}
template <class Object>
[[gnu::always_inline]] inline const std::shared_ptr<Object>& object_of(
    typename Object::Handle handle) {
  return object_of<Object>(Named{handle, Object::kArgument});
}

template <class Object>
typename Object::Handle publish(std::shared_ptr<Object> object) {
  return from_int<typename Object::Handle>(
      static_cast<std::intptr_t>(handles<Object>.add(std::move(object))));
}

/// For a handle that is not the program's to free.
template <class Object>
typename Object::Handle publish_internal(const std::shared_ptr<Object>& object) {
  const auto handle = publish(object);
  object->made_at.reset();
  return handle;
}

template <class Object>
void predefine(typename Object::Handle handle, std::shared_ptr<Object> object) {
  object->number = number_of(handle);
  publish(std::move(object));
}

template <class Object>
void require_not_predefined(Named<typename Object::Handle> handle) {
  object_of<Object>(handle);
  if (number_of(handle.value) < kFirstDynamicHandle) {
    fail(Object::kErrorClass, "%s is a predefined %s.\nFree only what the program has made.",
         handle.name, Object::kNoun);
  }
}

template <class Object>
void free_handle(Named<typename Object::Handle*> place) {
  auto& handle = out(place);
  object_of<Object>(Named{handle, place.name});
  if constexpr (!Object::kMayFreePredefined) require_not_predefined<Object>({handle, place.name});
  handles<Object>.release(number_of(handle));
  handle = Object::null();
}

/// The facts about one kind of handle, for the class that stands behind it.
#define FARSIDE_MPI_HANDLE(Type, null_handle, error_class, argument, noun, may_free_predefined) \
  using Handle = Type;                                                                          \
  static Handle null() { return null_handle; }                                                  \
  static constexpr int kErrorClass = error_class;                                               \
  static constexpr const char* kArgument = argument;                                            \
  static constexpr const char* kNoun = noun;                                                    \
  static constexpr bool kMayFreePredefined = may_free_predefined

class ObjectName {
 public:
  void set(std::string_view name) {
    text_ = name.substr(
        0, std::min<std::size_t>(name.find_last_not_of(' ') + 1, MPI_MAX_OBJECT_NAME - 1));
  }
  int get(char* name) const { return copy_text(text_, name, MPI_MAX_OBJECT_NAME); }

 private:
  std::string text_;
};

template <class Object>
int get_name(Named<typename Object::Handle> handle, const char* name_of_null, char* name) {
  return handle.value == Object::null() ? copy_text(name_of_null, name, MPI_MAX_OBJECT_NAME)
                                        : object_of<Object>(handle)->name.get(name);
}

}  // namespace farside::mpi
