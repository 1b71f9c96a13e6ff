#include "mpi_compat/io/shared_position.hpp"

#include "mpi_compat/rma/window.hpp"

namespace farside::mpi {

void SharedPosition::open(Comm& comm) {
  void* memory = nullptr;
  const Count bytes = comm.rank == 0 ? sizeof(Count) : 0;
  window_ = publish_internal(std::make_shared<Window>(
      WindowMemory{MPI_WIN_FLAVOR_ALLOCATE, &memory, bytes, 1},
      std::make_shared<Comm>(comm.members, comm.next_child_context()), /*allows_races=*/true));
  window_of(window_)->lock_all(MPI_MODE_NOCHECK);
}

void SharedPosition::close() {
  window_of(window_)->unlock_all();
  Window::free(window_);
}

Count SharedPosition::update(Count operand, MPI_Op op) const {
  Count before = 0;
  Window& window = *window_of(window_);
  window.fetch_and_op(&operand, &before, {0, 0, {1, "count"}, {MPI_OFFSET, "datatype"}}, op);
  window.flush(0, Completion::remote);
  return before;
}

}  // namespace farside::mpi
