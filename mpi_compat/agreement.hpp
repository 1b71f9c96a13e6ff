// When the job checks fully, each collective starts with an exchange in which every rank tells
// every peer what it has called. A difference ends the job, whatever the error handler: the other
// ranks are already waiting.
#pragma once

#include <functional>

#include "mpi_compat/collective.hpp"
#include "runtime/lifecycle.hpp"

namespace farside::mpi {

/// What must be the same on all ranks.
struct Terms {
  const char*
      kind;  ///< Calls of one kind match, such as a function's large-count form and its own.
  int root = MPI_UNDEFINED;
  MPI_Op op = MPI_OP_NULL;
};

inline const Typed kNothing{nullptr, {0, "count"}, {MPI_DATATYPE_NULL, "datatype"}};

/// What this rank sends to a peer, or expects from it.
using Share = std::function<Typed(int peer)>;

void exchange_terms(Collective& call, const Terms& terms, const Share& sends, const Share& expects);

template <class Sends, class Expects>
void agree(Collective& call, const Terms& terms, const Sends& sends, const Expects& expects) {
  if (engine().job().checks_fully() && !is_cut_off()) [[unlikely]] {
    exchange_terms(call, terms, sends, expects);
  }
}

/// For a call in which all ranks give the same amount.
inline void agree(Collective& call, const Terms& terms, const Typed& each = kNothing) {
  const auto share = [&](int /*peer*/) { return each; };
  agree(call, terms, share, share);
}

}  // namespace farside::mpi
