#include "memheap/mpool.hpp"

#include <cstdint>
#include <utility>

#include "base/machine.hpp"

namespace farside {
namespace {

Mapping::Shape with_aligned_heap(Mapping::Shape shape) {
  shape.alignment = Mpool::kHeapAlignment;
  shape.aligned_offset = control_area::kBytes;
  return shape;
}

}  // namespace

SharedFile Mpool::make_file() { return {"farside-heap", control_area::kBytes}; }

Mapping::Shape Mpool::shape_of_file(std::size_t heap_capacity) {
  // The spare page keeps even an empty heap's mapping one that can grow.
  return {control_area::kBytes, control_area::kBytes + heap_capacity + page_size()};
}

Mpool::Mpool(SharedFile file, std::size_t heap_capacity, Globals& globals)
    : file_(std::move(file)),
      mapping_(file_.descriptor(), with_aligned_heap(shape_of_file(heap_capacity)), 0),
      globals_(globals),
      heap_capacity_(heap_capacity) {}

bool Mpool::grow_heap(std::size_t bytes) {
  const Span old = heap();
  if (bytes <= old.bytes) return true;
  const std::size_t file_bytes = control_area::kBytes + bytes;
  if (!mapping_.grow_to(file_bytes) || !file_.resize(file_bytes)) return false;
  prefer_local_pages({old.end(), bytes - old.bytes});
  heap_bytes_.store(bytes, std::memory_order_relaxed);
  return true;
}

Span Mpool::relocated_copy() const {
  if (!relocated_copy_) return {};
  return {relocated_copy_->base(), globals_.executable().relocated.bytes};
}

void Mpool::share_constants() {
  globals_.copy_relocated_to_file();
  if (const std::size_t bytes = globals_.executable().relocated.bytes; bytes > 0) {
    relocated_copy_.emplace(globals_.descriptor(), Mapping::Shape{bytes, bytes}, 0);
  }
}

std::optional<SymmetricAddress> Mpool::locate(const void* address, std::size_t bytes) const {
  if (const auto found = locate_shared(address, bytes)) return found;
  if (!are_globals_symmetric_.load(std::memory_order_acquire)) return std::nullopt;
  const Executable& executable = globals_.executable();
  if (const Span span = executable.relocated; span.contains(address, bytes)) {
    return SymmetricAddress{Segment::relocated, span.offset_of(address)};
  }
  if (executable.is_constant(address, bytes)) {
    return SymmetricAddress{Segment::constants, Span{executable.load_address}.offset_of(address)};
  }
  return std::nullopt;
}

std::byte* Mpool::local(SymmetricAddress address) const {
  switch (address.segment) {
    case Segment::heap: return heap().base + address.offset;
    case Segment::globals: return globals_.variables().base + address.offset;
    case Segment::control: return control().base + address.offset;
    case Segment::relocated: return globals_.executable().relocated.base + address.offset;
    case Segment::exposed: return nullptr;
    case Segment::constants: break;
  }
  // The load address of an executable that is not position independent is null.
  return reinterpret_cast<std::byte*>(
      reinterpret_cast<std::uintptr_t>(globals_.executable().load_address) + address.offset);
}

std::byte* Mpool::find(SymmetricAddress address, std::size_t bytes) const {
  Span segment;
  if (address.segment == Segment::heap) segment = heap();
  if (address.segment == Segment::globals) segment = globals_.variables();
  if (address.segment == Segment::control) segment = control();
  if (address.segment == Segment::relocated) segment = relocated_copy();
  return segment.find(address.offset, bytes);
}

}  // namespace farside
