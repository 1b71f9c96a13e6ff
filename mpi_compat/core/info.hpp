// Info objects: keys and values, in the order in which they were first set.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "mpi_compat/core/handles.hpp"

namespace farside::mpi {

class Info : public Handled {
 public:
  FARSIDE_MPI_HANDLE(MPI_Info, MPI_INFO_NULL, MPI_ERR_INFO, "info", "info object", false);

  void set(std::string_view key, std::string_view value);
  void erase(std::string_view key);
  std::optional<std::string> get(std::string_view key) const;
  int size() const;
  std::string key(int index) const;

  std::shared_ptr<Info> copy() const;
  /// Sets all the keys of `other`, which may be MPI_INFO_NULL.
  void take_from(MPI_Info other);
  void take_from(const Info& other);

 private:
  using Entry = std::pair<std::string, std::string>;
  using Entries = std::map<std::uint64_t, Entry>;  ///< By the order of their coming.
  std::vector<Entry> entries() const;

  mutable std::mutex mutex_;
  Entries entries_;
  std::map<std::string_view, Entries::iterator> places_;
  /// Where `key` has left off, since a program asks for one after the other. Unused at index 0.
  mutable Entries::const_iterator cursor_;
  mutable int cursor_index_ = 0;
};

/// Nothing if `info` is MPI_INFO_NULL, or lacks the key.
std::optional<std::string> hint(MPI_Info info, std::string_view key);

std::string_view info_key(Named<const char*> key);
std::string_view info_value(Named<const char*> value);

/// Copies what fits, and returns the room that all of it needs, or 0 if there is no such key.
Count get_info_value(MPI_Info info, Named<const char*> key, Count room, char* value);
bool get_info_string(MPI_Info info, Named<const char*> key, Named<int*> room, char* value);
bool get_info_length(MPI_Info info, Named<const char*> key, Named<int*> length);

}  // namespace farside::mpi
