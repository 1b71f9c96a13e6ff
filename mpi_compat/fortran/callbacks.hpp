// Fortran's procedures as C's callbacks, and its attribute values as C's.
//
// Error handlers and reduction operations need nothing: they get every argument by reference, and
// the first bytes of a C handle are its Fortran INTEGER.
#pragma once

#include <bit>

#include "mpi_compat/fortran/conventions.hpp"

namespace farside::mpi::fortran {

static_assert(std::endian::native == std::endian::little);

using Procedure = void();

/// Calls it with the arguments' addresses and an IERROR, and returns that.
template <class... Arguments>
int call(Procedure* procedure, Arguments*... arguments) {
  int code = MPI_SUCCESS;
  reinterpret_cast<void (*)(Arguments * ..., int*)>(procedure)(arguments..., &code);
  return code;
}

/// C must see a value that Fortran has set as a pointer to it. Equal values share a box for ever.
void* boxed(MPI_Aint value);
/// The value of a box or of a predefined key, or else the pointer that C has set.
MPI_Aint unboxed(void* pointer, int key = MPI_KEYVAL_INVALID);

/// What a C callback needs to reach Fortran's. Nothing says when it could be freed, so equal ones
/// are kept once.
struct Procedures {
  std::array<Procedure*, 3> all;
  MPI_Aint extra_state;

  static Procedures* keep(const Procedures& procedures);
};

template <class Integer, class Handle>
int copy_attribute(Handle owner, int key, void* state, void* value, void* copy, int* flag) {
  const auto& [procedures, extra_state] = *static_cast<Procedures*>(state);
  int number = to_int(owner);
  auto extra = static_cast<Integer>(extra_state);
  auto given = static_cast<Integer>(unboxed(value));
  Integer made = 0;
  const int code = call(procedures[0], &number, &key, &extra, &given, &made, flag);
  // A copied pointer of C's stays one.
  if (*flag) *static_cast<void**>(copy) = made == given ? value : boxed(made);
  return code;
}

template <class Integer, class Handle>
int delete_attribute(Handle owner, int key, void* value, void* state) {
  const auto& [procedures, extra_state] = *static_cast<Procedures*>(state);
  int number = to_int(owner);
  auto extra = static_cast<Integer>(extra_state);
  auto given = static_cast<Integer>(unboxed(value));
  return call(procedures[1], &number, &key, &given, &extra);
}

template <auto create, class Integer>
int make_keyval(Procedure* copy, Procedure* erase, int* key, MPI_Aint extra_state) {
  return create(copy_attribute<Integer>, delete_attribute<Integer>, key,
                Procedures::keep({{copy, erase}, extra_state}));
}

template <class Handle, class Integer>
int get_attribute(int (*get)(Handle, int, void*, int*), int owner, int key, Integer* value,
                  int* flag) {
  void* pointer = nullptr;
  const int code = get(handle<Handle>(owner), key, &pointer, flag);
  if (code == MPI_SUCCESS && *flag) *value = static_cast<Integer>(unboxed(pointer, key));
  return code;
}

int start_generalized(Procedure* query, Procedure* release, Procedure* cancel,
                      MPI_Aint* extra_state, int* request);

template <std::size_t kWhich, class Count>
int convert(void* buffer, MPI_Datatype type, Count count, void* in_file, MPI_Offset position,
            void* state) {
  auto [procedures, extra_state] = *static_cast<Procedures*>(state);
  return call(procedures[kWhich], buffer, &type, &count, in_file, &position, &extra_state);
}

bool is_null_conversion(Procedure* procedure);
int extent_in_file(MPI_Datatype type, MPI_Aint* extent, void* state);

template <class Count>
int register_representation(auto* in_c, const char* name, Procedure* read, Procedure* write,
                            Procedure* extent, MPI_Aint extra_state) {
  return in_c(name, is_null_conversion(read) ? nullptr : convert<0, Count>,
              is_null_conversion(write) ? nullptr : convert<1, Count>, extent_in_file,
              Procedures::keep({{read, write, extent}, extra_state}));
}

}  // namespace farside::mpi::fortran
