// The full checks of a call's buffers: their extents, their C types, and where they overlap. Each
// ends the job if it finds a mistake, whatever the error handler.
#pragma once

#include <span>

#include "mpi_compat/datatype/data.hpp"

namespace farside::mpi {

/// A buffer argument, or one rank's block of it. It is empty if its arguments are invalid, which
/// the call itself will report.
struct Buffer {
  Buffer() = default;
  Buffer(Named<const void*> argument, Count its_count, MPI_Datatype handle, Count its_offset = 0);

  const char* name = nullptr;
  const void* base = nullptr;
  Count offset = 0;  ///< In bytes.
  Count count = 0;
  const Datatype* type = nullptr;  ///< Null if it is empty. Valid during the call.
  Data data;
};

using Buffers = std::span<const Buffer>;

/// Negative, and so no valid count, if a factor is or if the product is too large.
Count times(Count a, Count b);

/// Null unless `count` elements of it are valid, and hold some data.
const TypePointer* usable_type(Count count, MPI_Datatype handle);

/// For messages.
std::string describe_elements(Count count, const Datatype& type);

/// `name` is that of the buffer, or of its datatype.
void require_no_overlap(const char* name, const Data& written);

void check_source(const Buffer& source);
void check_result(const Buffer& result);
void check_all(Buffers sources, Buffers results, const char* cure_for_aliases);
void check_both(const Buffer& source, const Buffer& result);
void check_packing(const Buffer& source, const Buffer& packed, Result position);
void check_unpacking(const Buffer& packed, Result position, const Buffer& result);

}  // namespace farside::mpi
