#include "mpi_compat/fortran/callbacks.hpp"

#include <cstring>
#include <mutex>
#include <set>

namespace farside::mpi::fortran {
namespace {

struct ByBytes {
  bool operator()(const Procedures& left, const Procedures& right) const {
    return std::memcmp(&left, &right, sizeof left) < 0;
  }
};

struct Kept {
  std::mutex mutex;
  std::set<MPI_Aint> boxes;
  std::set<const void*> box_addresses;
  std::set<Procedures, ByBytes> procedures;
};

Kept& kept() {
  static auto* all = new Kept;
  return *all;
}

struct Generalized {
  Procedure* query;
  Procedure* release;
  Procedure* cancel;
  MPI_Aint* extra_state;  ///< The program's own variable, which the callbacks may change.
};

}  // namespace

// The predefined callbacks, which a program may also call.
extern "C" {

#define FARSIDE_PREDEFINED_CALLBACKS(prefix, Integer)                                             \
  FARSIDE_MPI_API void prefix##null_copy_fn_(int*, int*, Integer*, Integer*, Integer*, int* flag, \
                                             int* ierror) {                                       \
    *flag = *ierror = 0;                                                                          \
  }                                                                                               \
  FARSIDE_MPI_API void prefix##dup_fn_(int*, int*, Integer*, const Integer* value, Integer* copy, \
                                       int* flag, int* ierror) {                                  \
    *copy = *value;                                                                               \
    *flag = 1;                                                                                    \
    *ierror = MPI_SUCCESS;                                                                        \
  }                                                                                               \
  FARSIDE_MPI_API void prefix##null_delete_fn_(int*, int*, Integer*, Integer*, int* ierror) {     \
    *ierror = MPI_SUCCESS;                                                                        \
  }
FARSIDE_PREDEFINED_CALLBACKS(mpi_, int)
FARSIDE_PREDEFINED_CALLBACKS(mpi_comm_, MPI_Aint)
FARSIDE_PREDEFINED_CALLBACKS(mpi_type_, MPI_Aint)
FARSIDE_PREDEFINED_CALLBACKS(mpi_win_, MPI_Aint)

// Only their addresses matter.
FARSIDE_MPI_API void mpi_conversion_fn_null_() {}
FARSIDE_MPI_API void mpi_conversion_fn_null_c_() {}
}

void* boxed(MPI_Aint value) {
  const std::lock_guard lock(kept().mutex);
  const MPI_Aint* box = &*kept().boxes.insert(value).first;
  kept().box_addresses.insert(box);
  return const_cast<MPI_Aint*>(box);
}

MPI_Aint unboxed(void* pointer, int key) {
  if ((key >= MPI_TAG_UB && key <= MPI_UNIVERSE_SIZE) || key == MPI_WIN_DISP_UNIT ||
      key == MPI_WIN_CREATE_FLAVOR || key == MPI_WIN_MODEL) {
    return *static_cast<int*>(pointer);
  }
  const std::lock_guard lock(kept().mutex);
  const bool points_to_it = key == MPI_WIN_SIZE || kept().box_addresses.contains(pointer);
  return points_to_it ? *static_cast<MPI_Aint*>(pointer) : reinterpret_cast<MPI_Aint>(pointer);
}

Procedures* Procedures::keep(const Procedures& procedures) {
  const std::lock_guard lock(kept().mutex);
  return const_cast<Procedures*>(&*kept().procedures.insert(procedures).first);
}

int start_generalized(Procedure* query, Procedure* release, Procedure* cancel,
                      MPI_Aint* extra_state, int* request) {
  return MPI_Grequest_start(
      [](void* state, MPI_Status* status) {
        const auto* own = static_cast<Generalized*>(state);
        return call(own->query, own->extra_state, status);
      },
      [](void* state) {
        const std::unique_ptr<Generalized> own(static_cast<Generalized*>(state));
        return call(own->release, own->extra_state);
      },
      [](void* state, int is_complete) {
        const auto* own = static_cast<Generalized*>(state);
        return call(own->cancel, own->extra_state, &is_complete);
      },
      new Generalized{query, release, cancel, extra_state}, Handles<MPI_Request>(request, 1));
}

bool is_null_conversion(Procedure* procedure) {
  return procedure == mpi_conversion_fn_null_ || procedure == mpi_conversion_fn_null_c_;
}

int extent_in_file(MPI_Datatype type, MPI_Aint* extent, void* state) {
  auto [procedures, extra_state] = *static_cast<Procedures*>(state);
  return call(procedures[2], &type, extent, &extra_state);
}

}  // namespace farside::mpi::fortran
