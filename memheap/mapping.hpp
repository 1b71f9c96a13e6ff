// A mapping of a shared file, which can grow without moving.
#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "base/pinned.hpp"
#include "memheap/segments.hpp"

namespace farside {

class Mapping : Pinned {
 public:
  struct Shape {
    std::size_t bytes;               ///< Usable at once.
    std::size_t capacity;            ///< The most that it will grow to.
    std::size_t alignment = 1;       ///< Of the byte at `aligned_offset`.
    std::size_t aligned_offset = 0;  ///< A whole number of pages.
  };

  /// Each of the process's mappings that can grow has a `lane` of its own, counted from 0.
  Mapping(int file, const Shape& shape, unsigned lane);
  ~Mapping();

  std::byte* base() const { return mapped_.base; }

  /// Returns false if the address space has run out.
  bool grow_to(std::size_t bytes);

  /// Changes its base. It takes no descriptor, so a small mapping can stand in for an open file.
  void move_to_hold(std::size_t bytes);

  /// Keeps this process's later writes from reaching the file.
  void make_private(int file);

 private:
  friend class MappingSet;

  Span whole() const { return held_.base ? held_ : mapped_; }

  Span mapped_;
  Span held_;  ///< With the padding that aligned it.
};

/// Many files in one shape. Most come to lie side by side, and then one system call serves them
/// all.
class MappingSet : Pinned {
 public:
  explicit MappingSet(const Mapping::Shape& shape) : shape_(shape) {}
  ~MappingSet();

  /// Returns the mapping's base. They take the lanes from 1.
  std::byte* add(int file);

  /// Returns false if the address space has run out.
  bool grow_to(std::size_t bytes);

  /// Of the one that `add` made after `index` others.
  Mapping& operator[](std::size_t index) { return mappings_[index]; }

  void leave_out_of_core_files();

 private:
  std::vector<Span> runs() const;

  const Mapping::Shape shape_;
  std::deque<Mapping> mappings_;
};

}  // namespace farside
