// Works out something about a type from the same about its parts, without recursion.
#pragma once

#include <unordered_map>
#include <vector>

#include "mpi_compat/datatype/datatype.hpp"

namespace farside::mpi {

template <class Result>
using ByType = std::unordered_map<const Datatype*, Result>;

using PartVisitor = FunctionRef<void(const Datatype&)>;

inline void for_each_piece_type(const Datatype& type, PartVisitor visit) {
  for (const Datatype::Piece& piece : type.pieces) visit(*piece.type);
}

/// Calls `make(type)` once for each type that is not `known` yet, when all its parts are.
template <class Result, class Make>
const Result& bottom_up(const Datatype& root, ByType<Result>& known, Make make,
                        void (*for_each_part)(const Datatype&, PartVisitor) = for_each_piece_type) {
  for (std::vector<const Datatype*> wanted{&root}; !wanted.empty();) {
    const Datatype* type = wanted.back();
    if (known.contains(type)) {
      wanted.pop_back();
      continue;
    }
    for_each_part(*type, [&](const Datatype& part) {
      if (&part != wanted.back() && !known.contains(&part)) wanted.push_back(&part);
    });
    if (wanted.back() == type) known.emplace(type, make(*type));
  }
  return known.at(&root);
}

}  // namespace farside::mpi
