// The data of a message: so many bytes, which may lie scattered.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>

#include "base/export.hpp"
#include "memheap/segments.hpp"
#include "transport/copy.hpp"

namespace farside {

/// Where scattered bytes lie. Each call moves `bytes` of the packed form, from `skip` on.
class FARSIDE_CORE_API Layout {
 public:
  virtual void pack(const std::byte* base, std::size_t skip, std::size_t bytes,
                    std::byte* dest) const = 0;
  virtual void unpack(std::byte* base, std::size_t skip, std::size_t bytes,
                      const std::byte* source) const = 0;

 protected:
  ~Layout() = default;
};

class Payload {
 public:
  Payload() = default;
  Payload(const void* base, std::size_t bytes)
      : base_(static_cast<std::byte*>(const_cast<void*>(base))), size_(bytes) {}

  std::size_t size() const { return size_; }
  bool is_contiguous() const { return !layout_; }
  /// Of contiguous data.
  std::byte* first() const { return base_; }

  void pack(std::size_t skip, std::size_t bytes, void* dest) const {
    if (layout_) return layout_->pack(base_, skip, bytes, static_cast<std::byte*>(dest));
    copy(dest, base_ + skip, bytes);
  }
  void unpack(std::size_t skip, std::size_t bytes, const void* source) const {
    if (layout_) return layout_->unpack(base_, skip, bytes, static_cast<const std::byte*>(source));
    copy(base_ + skip, source, bytes);
  }
  void pack(void* dest) const { pack(0, size_, dest); }
  void unpack(const void* source) const { unpack(0, size_, source); }

  /// Copies as much as both have.
  void copy_to(const Payload& dest) const {
    const std::size_t bytes = std::min(size_, dest.size_);
    is_contiguous() ? dest.unpack(0, bytes, base_) : gather_into(dest, bytes);
  }

 protected:
  std::byte* base_ = nullptr;
  std::size_t size_ = 0;
  std::shared_ptr<const Layout> layout_;  ///< Null if the bytes are contiguous.

 private:
  FARSIDE_CORE_API void gather_into(const Payload& dest, std::size_t bytes) const;

  static void copy(void* dest, const void* source, std::size_t bytes) {
    if (bytes == 8) {
      std::memmove(dest, source, 8);
    } else if (bytes > 0) {
      copy_block(dest, source, bytes);
    }
  }
};

}  // namespace farside
