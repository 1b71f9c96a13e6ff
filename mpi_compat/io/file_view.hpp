// The bytes of a file that one rank sees. A `position` counts only those, from the first.
#pragma once

#include "mpi_compat/datatype/representations.hpp"

namespace farside::mpi {

class FileView {
 public:
  /// All bytes.
  FileView();
  FileView(Count displacement, Named<MPI_Datatype> element, Named<MPI_Datatype> pattern,
           std::string_view representation);

  /// The standard lets only a file that is not written have overlaps.
  void require_order(bool may_overlap) const;
  void describe(Count& displacement, MPI_Datatype& element, MPI_Datatype& pattern,
                char* name) const;

  const Representation& representation() const { return *representation_; }
  /// Of the etype, in the file.
  Count element_bytes() const { return element_bytes_; }
  bool is_empty() const { return pattern_->size == 0; }
  bool has_holes() const {
    return !is_empty() && (pattern_->true_lower != 0 || !pattern_->is_contiguous(2));
  }

  /// Where in the file the byte at `position` is.
  Count offset_of(Count position) const;
  Count byte_offset(Count elements) const { return offset_of(product(elements, element_bytes_)); }

  /// Whether each byte of that stretch surely lies after the one before it.
  bool ascends(Count position, Count bytes) const;
  /// The first position from `first` to `end` that lies at `offset` or later.
  Count position_of(Count offset, Count first, Count end) const;
  /// In etypes: the first that begins after the end of a file of that size.
  Count end_of(Count file_bytes) const;

  /// The runs have offsets in the file.
  template <class Visit>
  void for_each_run(Count position, Count bytes, Visit visit) const {
    pattern_->for_each_run(displacement_, position, bytes, visit);
  }

 private:
  Count displacement_;
  TypePointer given_element_;
  TypePointer given_pattern_;
  const Representation* representation_;
  Count element_bytes_;
  TypePointer pattern_;  ///< As it lies in the file.
  bool pattern_ascends_;
};

}  // namespace farside::mpi
