#include "mpi_compat/fortran/conventions.hpp"

namespace farside::mpi::fortran {
namespace {

/// Calls `get(room, text)` in C's way, for a length that is given and returned in Fortran's.
template <class Get>
int get_sized(int* room, Characters dest, const int* is_found, Get get) {
  std::array<char, MPI_MAX_INFO_VAL + 1> text{};
  int c_room = *room > 0 ? std::min(*room, MPI_MAX_INFO_VAL) + 1 : *room;
  const int code = get(&c_room, text.data());
  if (code != MPI_SUCCESS || (is_found && !*is_found)) return code;
  if (*room > 0) dest.assign(text.data());
  *room = c_room - 1;
  return code;
}

}  // namespace

extern "C" {

/// As aligned as any compiler makes the block, and of its size, or a static link would warn.
alignas(64) Sentinels farside_mpi_sentinels_;

/// It does nothing, but the compiler cannot know that.
FARSIDE_MPI_API void pmpi_f_sync_reg_(void* /*buffer*/) {}
[[gnu::weak]] FARSIDE_MPI_API void mpi_f_sync_reg_(void* /*buffer*/) {}

/// Only the start of the descriptor matters, and the Fortran standard lays that down.
struct StandardDescriptor {
  void* base;
  std::size_t element_bytes;
};
FARSIDE_MPI_API void farside_mpi_sizeof(const StandardDescriptor* array, int* size, int* ierror) {
  *size = static_cast<int>(array->element_bytes);
  give_code(ierror, MPI_SUCCESS);
}

[[gnu::weak]] FARSIDE_MPI_API void mpi_status_f2f08_(const int* source, int* dest, int* ierror) {
  give_code(ierror, MPI_Status_f2f08(source, dest));
}
[[gnu::weak]] FARSIDE_MPI_API void mpi_status_f082f_(const int* source, int* dest, int* ierror) {
  give_code(ierror, MPI_Status_f082f(source, dest));
}
}

const Sentinels* other_sentinels = &farside_mpi_sentinels_;

Text::Text(const char* first, std::size_t length) : text_(first, length) {
  text_.erase(text_.find_last_not_of(' ') + 1);
}

Trimmed::Trimmed(const char* first, std::size_t length) : Text(first, length) {
  text_.erase(0, text_.find_first_not_of(' '));
}

void Characters::assign(std::string_view text) const {
  std::fill(first + text.copy(first, length), first + length, ' ');
}

int counting_from_one(int code, int* indices, const int* count) {
  // A failed request still has its index.
  if (count && code != MPI_SUCCESS && code != MPI_ERR_IN_STATUS) return code;
  for (int i = 0; i < (count ? *count : 1); ++i) indices[i] += indices[i] >= 0;
  return code;
}

int get_info(int info, const char* key, int room, Characters value, int* flag) {
  std::array<char, MPI_MAX_INFO_VAL + 1> text{};
  const int code = MPI_Info_get(handle<MPI_Info>(info), key, std::min(room, MPI_MAX_INFO_VAL),
                                text.data(), flag);
  if (code == MPI_SUCCESS && *flag) value.assign(text.data());
  return code;
}

int get_info_string(int info, const char* key, int* room, Characters value, int* flag) {
  return get_sized(room, value, flag, [&](int* c_room, char* text) {
    return MPI_Info_get_string(handle<MPI_Info>(info), key, c_room, text, flag);
  });
}

int get_process_set(int session, int info, int index, int* room, Characters name) {
  return get_sized(room, name, nullptr, [&](int* c_room, char* text) {
    return MPI_Session_get_nth_pset(handle<MPI_Session>(session), handle<MPI_Info>(info), index,
                                    c_room, text);
  });
}

}  // namespace farside::mpi::fortran
