// Turns gfortran's arguments into C's. Each class is a temporary that lasts for one call.
//
// A handle is the same number in both languages, a status has the same layout, and .TRUE. is 1.
#pragma once

#include <mpi.h>

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/pinned.hpp"
#include "mpi_compat/comm/peer_counts.hpp"
#include "mpi_compat/core/handles.hpp"

namespace farside::mpi::fortran {

/// The COMMON block of include/declarations.h.in.
struct Sentinels {
  int bottom, in_place, buffer_automatic, unweighted, weights_empty, errcodes_ignore;
  MPI_Status status_ignore, statuses_ignore;
};
extern "C" FARSIDE_MPI_API Sentinels farside_mpi_sentinels_;

/// A second copy of the block that programs may be using. See plug_ins.cpp.
extern const Sentinels* other_sentinels;

template <class Member>
bool is_sentinel(const void* given, Member Sentinels::*member) {
  return given == &(farside_mpi_sentinels_.*member) || given == &(other_sentinels->*member);
}

inline void* c_buffer(void* given) {
  return is_sentinel(given, &Sentinels::bottom)             ? MPI_BOTTOM
         : is_sentinel(given, &Sentinels::in_place)         ? MPI_IN_PLACE
         : is_sentinel(given, &Sentinels::buffer_automatic) ? MPI_BUFFER_AUTOMATIC
                                                            : given;
}

inline int* c_weights(int* given) {
  return is_sentinel(given, &Sentinels::unweighted)      ? MPI_UNWEIGHTED
         : is_sentinel(given, &Sentinels::weights_empty) ? MPI_WEIGHTS_EMPTY
                                                         : given;
}

inline MPI_Status* c_statuses(int* given) {
  const bool is_ignored = is_sentinel(given, &Sentinels::status_ignore) ||
                          is_sentinel(given, &Sentinels::statuses_ignore);
  return is_ignored ? nullptr : reinterpret_cast<MPI_Status*>(given);
}

/// In mpi_f08 `ierror` may be absent.
inline void give_code(int* ierror, int code) {
  if (ierror) *ierror = code;
}

template <class Handle>
Handle handle(int number) {
  return from_int<Handle>(number);
}

template <class Handle>
class ConstHandles : Pinned {
 public:
  ConstHandles(const int* numbers, MPI_Count count) : count_(std::max<MPI_Count>(count, 0)) {
    if (count_ > std::ssize(few_)) many_.resize(static_cast<std::size_t>(count_));
    std::transform(numbers, numbers + count_, data(), handle<Handle>);
  }
  operator Handle*() { return data(); }

 protected:
  Handle* data() { return many_.empty() ? few_.data() : many_.data(); }

  MPI_Count count_;

 private:
  std::array<Handle, 4> few_{};
  std::vector<Handle> many_;
};

/// Those that the call changes.
template <class Handle>
class Handles : public ConstHandles<Handle> {
 public:
  Handles(int* numbers, MPI_Count count)
      : ConstHandles<Handle>(numbers, count), numbers_(numbers) {}
  ~Handles() {
    for (MPI_Count i = 0; i < this->count_; ++i) {
      // An unchanged one may be a constant, in memory that cannot be written.
      if (const int now = to_int(this->data()[i]); now != numbers_[i]) numbers_[i] = now;
    }
  }

 private:
  int* numbers_;
};

/// Without the blanks that pad it.
class Text {
 public:
  Text(const char* first, std::size_t length);
  operator const char*() const { return text_.c_str(); }

 protected:
  std::string text_;
};

/// Without blanks at its start either.
class Trimmed : public Text {
 public:
  Trimmed(const char* first, std::size_t length);
};

struct Characters {
  char* first;
  std::size_t length;

  /// As much as fits, padded with blanks.
  void assign(std::string_view text) const;
};

class TextResult : Pinned {
 public:
  TextResult(char* first, std::size_t length) : dest_{first, length} { text_[0] = '\0'; }
  ~TextResult() { dest_.assign(text_.data()); }
  operator char*() { return text_.data(); }

 private:
  Characters dest_;
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text_;
};

/// Passes `code` on. With no `count` there is one index.
int counting_from_one(int code, int* indices, const int* count = nullptr);

// Lengths in Fortran count no terminator.
int get_info(int info, const char* key, int room, Characters value, int* flag);
int get_info_string(int info, const char* key, int* room, Characters value, int* flag);
int get_process_set(int session, int info, int index, int* room, Characters name);

}  // namespace farside::mpi::fortran
