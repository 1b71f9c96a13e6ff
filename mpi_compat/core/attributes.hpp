// Values that the program keeps on communicators, datatypes and windows.
#pragma once

#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "mpi_compat/core/handles.hpp"

namespace farside::mpi {

template <class Owner>
struct Keyval : Handled {
  using Copy = int(Owner, int, void*, void*, void*, int*);
  using Delete = int(Owner, int, void*, void*);

  Copy* copy;
  Delete* erase;
  void* extra_state;
  int key = 0;  ///< Callbacks get it even after the program has freed it.
  bool is_freed = false;
};

/// Each kind of owner has a table, and a key says which, so that it fits no other kind.
template <class Owner>
inline constexpr int kKeyKind = std::is_same_v<Owner, MPI_Comm>  ? 1
                                : std::is_same_v<Owner, MPI_Win> ? 2
                                                                 : 3;

template <class Owner>
const std::shared_ptr<Keyval<Owner>>& keyval_of(int key) {
  const auto* found = handles<Keyval<Owner>>.find(static_cast<unsigned>(key) / 4);
  if (!found || (*found)->key != key) {
    fail(MPI_ERR_KEYVAL, "keyval %d is none that the program has made for this kind of object.",
         key);
  }
  return *found;
}

template <class Owner>
int make_keyval(int (*copy)(Owner, int, void*, void*, void*, int*),
                int (*erase)(Owner, int, void*, void*), void* extra_state) {
  const auto keyval = std::make_shared<Keyval<Owner>>(Keyval<Owner>{{}, copy, erase, extra_state});
  return keyval->key = static_cast<int>(handles<Keyval<Owner>>.add(keyval)) * 4 + kKeyKind<Owner>;
}

/// A delete callback may free its key each time that it is called.
template <class Owner>
void free_keyval(int& key) {
  Keyval<Owner>& keyval = *keyval_of<Owner>(key);
  if (!std::exchange(keyval.is_freed, true)) handles<Keyval<Owner>>.release(keyval.number);
  key = MPI_KEYVAL_INVALID;
}

/// Callbacks run with no lock held, since they may call MPI. A key lives while a value has it.
template <class Owner>
class Attributes {
 public:
  bool get(int key, void* value) const {
    const auto found = find(keyval_of<Owner>(key));
    if (found) give_pointer(*found, {value, "attribute_val"});
    return found.has_value();
  }

  void set(Owner owner, int key, void* value) {
    const Key keyval = keyval_of<Owner>(key);
    erase(owner, keyval);
    add(keyval, value);
  }

  void erase(Owner owner, int key) { erase(owner, Key(keyval_of<Owner>(key))); }

  /// The newest goes first.
  void clear(Owner owner) {
    while (const Key keyval = newest()) erase(owner, keyval);
  }

  void copy_to(Owner owner, Attributes& heir) const {
    for (const auto& [keyval, value] : entries()) {
      void* copied = value;
      int keeps = keyval->copy != nullptr;
      // The standard's DUP_FN is the number 1.
      if (number_of(keyval->copy) > 1) {
        keeps = 0;
        require_success(
            keyval->copy(owner, keyval->key, keyval->extra_state, value, &copied, &keeps),
            "attribute copy function");
      }
      if (keeps != 0) heir.add(keyval, copied);
    }
  }

 private:
  using Key = std::shared_ptr<Keyval<Owner>>;
  struct Entry {
    Key keyval;
    void* value;
  };

  std::vector<Entry> entries() const {
    const std::lock_guard lock(mutex_);
    return {entries_.begin(), entries_.end()};
  }

  Key newest() const {
    const std::lock_guard lock(mutex_);
    return entries_.empty() ? nullptr : entries_.back().keyval;
  }

  std::optional<void*> find(const Key& keyval) const {
    const std::lock_guard lock(mutex_);
    const auto found = places_.find(keyval.get());
    return found == places_.end() ? std::nullopt : std::optional(found->second->value);
  }

  void add(const Key& keyval, void* value) {
    std::list<Entry> added{{keyval, value}};
    const std::lock_guard lock(mutex_);
    const auto [place, is_new] = places_.emplace(keyval.get(), added.begin());
    place->second->value = value;  // Another thread may have set one meanwhile.
    if (!is_new) return;
    entries_.splice(entries_.end(), added);
    handles<Keyval<Owner>>.add(keyval);
  }

  /// A value whose callback fails stays.
  void erase(Owner owner, const Key& keyval) {
    const auto value = find(keyval);
    if (!value) return;
    if (keyval->erase) {
      require_success(keyval->erase(owner, keyval->key, *value, keyval->extra_state),
                      "attribute delete function");
    }
    const std::lock_guard lock(mutex_);
    if (const auto place = places_.extract(keyval.get())) {
      entries_.erase(place.mapped());
      handles<Keyval<Owner>>.release(keyval->number);
    }
  }

  mutable std::mutex mutex_;
  std::list<Entry> entries_;  ///< The oldest first.
  std::map<const Keyval<Owner>*, typename std::list<Entry>::iterator> places_;
};

}  // namespace farside::mpi
