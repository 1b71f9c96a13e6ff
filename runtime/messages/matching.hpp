// Matches messages with receives in constant time, each with the earliest that fits.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <utility>
#include <vector>

namespace farside {

struct Envelope {
  static constexpr std::int32_t kAnySource = -1;
  static constexpr std::int32_t kAnyTag = -2;

  std::uint64_t context;
  std::int32_t source;
  std::int32_t tag;

  bool operator==(const Envelope&) const = default;

  /// By fields, for one that has just been stored. A load that spans two recent stores waits until
  /// all earlier stores, those to another PE's memory among them, have left the core.
  /// Volatile keeps the compiler from joining them again.
  Envelope copy() const volatile { return {context, source, tag}; }

  /// There are four patterns: one bit for each wildcard.
  static constexpr unsigned kPatterns = 4;
  unsigned pattern() const { return (source == kAnySource ? 1U : 0U) | (tag == kAnyTag ? 2U : 0U); }
  Envelope with_pattern(unsigned bits) const {
    return {context, (bits & 1) != 0 ? kAnySource : source, (bits & 2) != 0 ? kAnyTag : tag};
  }
};

/// A hash table that keeps equal keys in the order of their coming, and allocates only to grow.
template <class Item>
class Bins {
 public:
  struct Link {
    Envelope key;
    Item* item;
    Link* previous;
    Link* next;
  };

  std::size_t size() const { return size_; }

  void add(Link& link, const Envelope& key, Item& item) {
    if (++size_ > bins_.size()) grow();
    link.key = key.copy();
    link.item = &item;
    append(link);
  }

  void remove(Link& link) {
    Bin& bin = bin_of(link.key);
    (link.previous ? link.previous->next : bin.first) = link.next;
    (link.next ? link.next->previous : bin.last) = link.previous;
    --size_;
  }

  Item* first(const Envelope& key) {
    const Link* link = bin_of(key).first;
    while (link && link->key != key) link = link->next;
    return link ? link->item : nullptr;
  }

 private:
  struct Bin {
    Link* first = nullptr;
    Link* last = nullptr;
  };

  Bin& bin_of(const Envelope& key) {
    const std::uint64_t bits = std::uint64_t{static_cast<std::uint32_t>(key.source)} << 32 |
                               static_cast<std::uint32_t>(key.tag);
    return bins_[(key.context + bits) * 0x9e3779b97f4a7c15 >> shift_];
  }

  void append(Link& link) {
    Bin& bin = bin_of(link.key);
    link.next = nullptr;
    link.previous = std::exchange(bin.last, &link);
    (link.previous ? link.previous->next : bin.first) = &link;
  }

  [[gnu::noinline]] void grow() {
    --shift_;
    for (const Bin& bin : std::exchange(bins_, std::vector<Bin>(2 * bins_.size()))) {
      for (Link* link = bin.first; link;) append(*std::exchange(link, link->next));
    }
  }

  std::vector<Bin> bins_ = std::vector<Bin>(16);
  unsigned shift_ = 64 - 4;
  std::size_t size_ = 0;
};

/// `Receive` has a `link`, an `envelope` and a `posting`.
template <class Receive>
class PostedReceives {
 public:
  std::size_t size() const { return bins_.size(); }

  void add(Receive& receive) {
    receive.posting = ++postings_;
    bins_.add(receive.link, receive.envelope, receive);
    ++with_pattern_[receive.envelope.pattern()];
  }

  void remove(Receive& receive) {
    bins_.remove(receive.link);
    --with_pattern_[receive.envelope.pattern()];
    receive.posting = 0;
  }

  /// Removes the earliest that matches.
  Receive* take(const Envelope& message) {
    Receive* earliest = bins_.first(message);
    for (unsigned pattern = 1; with_pattern_[0] < size() && pattern < Envelope::kPatterns;
         ++pattern) {
      if (with_pattern_[pattern] == 0) continue;
      Receive* found = bins_.first(message.with_pattern(pattern));
      if (found && (!earliest || found->posting < earliest->posting)) earliest = found;
    }
    if (earliest) remove(*earliest);
    return earliest;
  }

 private:
  Bins<Receive> bins_;
  std::array<std::size_t, Envelope::kPatterns> with_pattern_{};
  std::uint64_t postings_ = 0;
};

/// Messages that came before their receives. They are indexed by a pattern from its first use on.
template <class Message>
class UnexpectedMessages {
 public:
  struct Entry {
    Envelope envelope;
    Message message;
    std::array<typename Bins<Entry>::Link, Envelope::kPatterns> links = {};
    typename std::list<Entry>::iterator place = {};
  };

  std::size_t size() const { return entries_.size(); }
  std::list<Entry>& entries() { return entries_; }

  void add(const Envelope& envelope, Message message) {
    Entry& entry = entries_.emplace_back(Entry{envelope, std::move(message)});
    entry.place = std::prev(entries_.end());
    for (unsigned pattern = 0; pattern < Envelope::kPatterns; ++pattern) {
      if (is_indexed_[pattern]) index(entry, pattern);
    }
  }

  /// The earliest that `wanted` matches.
  Entry* find(const Envelope& wanted) { return entries_.empty() ? nullptr : search(wanted); }

  Message take(Entry& entry) {
    for (unsigned pattern = 0; pattern < Envelope::kPatterns; ++pattern) {
      if (is_indexed_[pattern]) bins_.remove(entry.links[pattern]);
    }
    Message message = std::move(entry.message);
    entries_.erase(entry.place);
    return message;
  }

 private:
  [[gnu::noinline]] Entry* search(const Envelope& wanted) {
    if (const unsigned pattern = wanted.pattern(); !std::exchange(is_indexed_[pattern], true)) {
      for (Entry& entry : entries_) index(entry, pattern);
    }
    return bins_.first(wanted);
  }

  void index(Entry& entry, unsigned pattern) {
    bins_.add(entry.links[pattern], entry.envelope.with_pattern(pattern), entry);
  }

  std::list<Entry> entries_;
  Bins<Entry> bins_;
  std::array<bool, Envelope::kPatterns> is_indexed_{};
};

}  // namespace farside
