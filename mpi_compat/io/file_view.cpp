#include "mpi_compat/io/file_view.hpp"

#include "mpi_compat/datatype/bottom_up.hpp"

namespace farside::mpi {
namespace {

bool ascends_by_its_pieces(const Datatype& type, const ByType<bool>& ascends) {
  Count end = type.true_lower;
  for (const Datatype::Piece& piece : type.pieces) {
    const Datatype& inner = *piece.type;
    const Count block = (piece.length - 1) * inner.extent() + inner.true_extent();
    const Count first = piece.offset + inner.true_lower;
    if (first < end || (piece.length > 1 && inner.extent() < inner.true_extent()) ||
        (piece.blocks > 1 && piece.stride < block) || !ascends.at(&inner)) {
      return false;
    }
    end = first + (piece.blocks - 1) * piece.stride + block;
  }
  return true;
}

/// It may deny it for a type whose pieces interleave, which then only takes a slower way.
bool ascends_by_construction(const Datatype& type) {
  ByType<bool> known;
  return bottom_up(type, known,
                   [&](const Datatype& next) { return ascends_by_its_pieces(next, known); });
}

}  // namespace

FileView::FileView() : FileView(0, {MPI_BYTE, "etype"}, {MPI_BYTE, "filetype"}, "native") {}

FileView::FileView(Count displacement, Named<MPI_Datatype> element, Named<MPI_Datatype> pattern,
                   std::string_view representation)
    : displacement_(non_negative({displacement, "disp"})),
      given_element_(committed_type_of(element)),
      given_pattern_(committed_type_of(pattern)),
      representation_(&Representation::named(representation)),
      element_bytes_(std::max<Count>(representation_->in_file(given_element_)->size, 1)),
      pattern_(representation_->in_file(given_pattern_)),
      pattern_ascends_(ascends_by_construction(*pattern_)) {
  if (pattern_->size % element_bytes_ != 0) {
    fail(MPI_ERR_TYPE, "filetype has %ld bytes, which are no whole number of etypes of %ld.",
         pattern_->size, element_bytes_);
  }
}

void FileView::require_order(bool may_overlap) const {
  if (pattern_->true_lower < 0 || pattern_->extent() < 0) {
    fail(MPI_ERR_IO, "filetype has a negative displacement or extent.");
  }
  if (pattern_ascends_) return;
  Count least = 0;
  pattern_->for_each_run(0, 0, pattern_->size, [&](const Run& run) {
    const Count step = may_overlap ? 0 : run.block_bytes;
    if (run.offset < least || (run.blocks > 1 && run.stride < step)) {
      fail(MPI_ERR_IO, "filetype goes backwards%s, near its byte %ld.\nPut its blocks in order.",
           may_overlap ? "" : " or overlaps itself", run.offset);
    }
    least = run.offset + (run.blocks - 1) * run.stride + step;
  });
}

void FileView::describe(Count& displacement, MPI_Datatype& element, MPI_Datatype& pattern,
                        char* name) const {
  copy_text(representation_->name, name, MPI_MAX_DATAREP_STRING);
  displacement = displacement_;
  element = publish(given_element_);
  pattern = publish(given_pattern_);
}

Count FileView::offset_of(Count position) const {
  if (is_empty()) return displacement_;
  Count offset = 0;
  if (position < 0 || __builtin_add_overflow(product(position / pattern_->size, pattern_->extent()),
                                             displacement_ + pattern_->true_upper, &offset)) {
    fail(MPI_ERR_ARG, "the access lies beyond the largest offset in a file.");
  }
  for_each_run(position, 1, [&](const Run& run) { offset = run.offset; });
  return offset;
}

bool FileView::ascends(Count position, Count bytes) const {
  return bytes == 0 || (pattern_ascends_ && (pattern_->extent() >= pattern_->true_extent() ||
                                             position % pattern_->size + bytes <= pattern_->size));
}

Count FileView::position_of(Count offset, Count first, Count end) const {
  while (first < end) {
    const Count middle = first + (end - first) / 2;
    if (offset_of(middle) < offset) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return first;
}

Count FileView::end_of(Count file_bytes) const {
  if (is_empty() || file_bytes <= displacement_) return 0;
  const Count tiles = (file_bytes - displacement_) / std::max<Count>(pattern_->extent(), 1) + 1;
  const Count position = position_of(file_bytes, 0, product(tiles, pattern_->size));
  return (position + element_bytes_ - 1) / element_bytes_;
}

}  // namespace farside::mpi
