// The collectives that only move data.
#pragma once

#include <vector>

#include "mpi_compat/coll/collective.hpp"

namespace farside::mpi {

/// A buffer with a block for each rank. Nothing is checked until a block is asked for, since most
/// ranks ignore a root's arguments.
class Blocks {
 public:
  Blocks(const void* buffer, Named<Count> count, Named<MPI_Datatype> type)
      : buffer_(buffer), counts_(Numbers::all(count.value)), count_name_(count.name), type_(type) {}
  /// The `v` forms.
  Blocks(const void* buffer, Numbers counts, Numbers displacements, Named<MPI_Datatype> type)
      : buffer_(buffer), counts_(counts), displacements_(displacements), type_(type) {}
  /// The `w` forms.
  Blocks(const void* buffer, Numbers counts, Numbers displacements, const MPI_Datatype* types)
      : buffer_(buffer), counts_(counts), displacements_(displacements), types_(types) {}

  bool is_in_place() const { return buffer_ == MPI_IN_PLACE; }
  bool is_regular() const { return !displacements_; }
  Data operator[](int rank) const;
  // These two are for regular ones.
  /// The blocks of so many ranks, as one.
  Data first(int ranks) const;
  Count bytes_of_each() const;
  /// A block's count and type.
  Typed shape(int rank) const {
    return {nullptr,
            {counts_[rank], count_name_},
            types_ && *types_ ? Named{(*types_)[rank], type_.name} : type_};
  }

  /// For the full checks: adds the blocks of those ranks below `ranks` that `is_used` picks.
  void list(std::vector<Buffer>& buffers, const char* name, int ranks,
            FunctionRef<bool(int rank)> is_used) const;
  void list(std::vector<Buffer>& buffers, const char* name, int ranks = 1) const {
    list(buffers, name, ranks, [](int /*rank*/) { return true; });
  }

 private:
  const void* buffer_;
  Numbers counts_;
  const char* count_name_ = "an entry of the counts";
  std::optional<Numbers> displacements_;
  Named<MPI_Datatype> type_{MPI_DATATYPE_NULL, "an entry of the datatypes"};
  std::optional<const MPI_Datatype*> types_;
};

void barrier(Collective& call);
void broadcast(Collective& call, const Typed& buffer, int root);
void gather(Collective& call, const Blocks& source, const Blocks& dest, int root);
void scatter(Collective& call, const Blocks& source, const Blocks& dest, int root);
void all_gather(Collective& call, const Blocks& source, const Blocks& dest);
void all_to_all(Collective& call, const Blocks& source, const Blocks& dest);

enum class Sends : bool { same, each };
void exchange_with_neighbours(Collective& call, const Blocks& source, Sends sends,
                              const Blocks& dest);

/// An all-gather for the library's own use.
template <class T>
std::vector<T> from_each_peer(const CommPointer& comm, const T& own) {
  std::vector<T> all(static_cast<std::size_t>(comm->peers().size()));
  const auto blocks = [](const T* first) {
    return Blocks(first, {sizeof(T), "count"}, {MPI_BYTE, "datatype"});
  };
  all_gather(Collective(comm).start(), blocks(&own), blocks(all.data()));
  return all;
}

}  // namespace farside::mpi
