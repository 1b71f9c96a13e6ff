// OpenSHMEM for C++20: objects that release what they hold, and transfers between spans.
//
// Making or destroying a Library, an Array, a Lock, a Team or a Registration is collective, as the
// routine behind it is. So an exception that only some PEs throw must not unwind past one: see
// `Library`.
#pragma once

#include <shmemx.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <exception>
#include <new>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

namespace farside {
// Keeps these names apart from the library's own in a static link.
inline namespace v1 {
namespace detail {

/// Holds a handle, and releases it by a collective call. An exception is probably this PE's alone,
/// and waiting for the others would hide it, so then the handle is left to the last finalize.
template <class Handle, void (*release)(Handle)>
class Collective {
 public:
  explicit Collective(Handle handle = {}) noexcept : handle_(handle) {}
  Collective(Collective&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Collective& operator=(Collective other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Collective() {
    if (handle_ && std::uncaught_exceptions() <= exceptions_) release(handle_);
  }

  Handle get() const noexcept { return handle_; }

 private:
  Handle handle_;
  int exceptions_ = std::uncaught_exceptions();
};

inline void finalize(bool /*is_initialized*/) { shmem_finalize(); }

/// A block or a registered buffer.
struct TeamMemory {
  explicit operator bool() const noexcept { return address != nullptr; }
  explicit operator void*() const noexcept { return address; }

  shmem_team_t team;
  void* address;
};

inline void free_in_team(TeamMemory block) { shmemx_team_free(block.team, block.address); }
inline void unregister(TeamMemory buffer) { shmemx_unregister(buffer.team, buffer.address); }

/// Vectors, arrays and spans, whose elements can be copied as bytes.
template <class Range>
concept Contiguous = std::is_trivially_copyable_v<typename decltype(std::span(
    std::declval<std::remove_reference_t<Range>&>()))::element_type>;

template <auto routine, class Dest, class Source>
void transfer(const char* operation, Dest& dest, const Source& source, int pe,
              shmem_ctx_t context) {
  const std::span to(dest);
  const std::span from(source);
  static_assert(
      std::is_same_v<typename decltype(to)::element_type, typename decltype(from)::value_type>,
      "dest must be writable, and have the source's type of element");
  if (from.size() > to.size()) {
    throw std::length_error(std::string("farside::") + operation + ": the source has " +
                            std::to_string(from.size()) + " elements, and dest only " +
                            std::to_string(to.size()));
  }
  routine(context, to.data(), from.data(), from.size_bytes(), pe);
}

/// The elements of a symmetric block, which it releases.
template <class T, class Block, void (*release)(Block)>
class Elements {
  static_assert(std::is_trivially_copyable_v<T>, "other PEs copy the elements as bytes");

 public:
  using value_type = T;

  T* data() noexcept { return static_cast<T*>(static_cast<void*>(block_.get())); }
  const T* data() const noexcept { return static_cast<T*>(static_cast<void*>(block_.get())); }
  std::size_t size() const noexcept { return data() ? size_ : 0; }

  T* begin() noexcept { return data(); }
  T* end() noexcept { return data() + size(); }
  const T* begin() const noexcept { return data(); }
  const T* end() const noexcept { return data() + size(); }
  T& operator[](std::size_t index) noexcept { return data()[index]; }
  const T& operator[](std::size_t index) const noexcept { return data()[index]; }

  /// Some of the elements. Throws std::out_of_range if there are too few.
  std::span<T> span(std::size_t first, std::size_t count) {
    if (first > size() || count > size() - first) {
      throw std::out_of_range("farside::Array::span: " + std::to_string(count) + " elements from " +
                              std::to_string(first) + " on, of " + std::to_string(size()));
    }
    return {data() + first, count};
  }

  /// That PE's elements, for loads and stores. Empty unless it is on this node.
  std::span<T> on(int pe) {
    T* theirs = static_cast<T*>(shmem_ptr(data(), pe));
    return {theirs, theirs ? size() : 0};
  }

 protected:
  Elements() = default;
  Elements(Block block, std::size_t size, const T& value) : block_(block), size_(size) {
    std::fill(begin(), end(), value);
  }

  static std::size_t bytes_for(std::size_t size) {
    if (size > SIZE_MAX / sizeof(T)) throw std::bad_array_new_length();
    return size * sizeof(T);
  }

 private:
  Collective<Block, release> block_;
  std::size_t size_ = 0;
};

}  // namespace detail

/// Initializes OpenSHMEM, and finalizes it at the end of its life. If an exception ends that life,
/// it does not: the PE then finalizes at exit with status 0, and ends the job with any other.
class Library {
 public:
  Library() { shmem_init(); }

 private:
  detail::Collective<bool, detail::finalize> owner_{true};
};

/// A block of the symmetric heap.
template <class T>
class Array : public detail::Elements<T, void*, shmem_free> {
 public:
  Array() = default;

  /// No PE returns before all have filled their elements. Throws std::bad_alloc on all PEs or none.
  explicit Array(std::size_t size, const T& value = {})
      : Array::Elements(allocate(size), size, value) {
    if (size > 0) shmem_barrier_all();
  }

 private:
  static void* allocate(std::size_t size) {
    void* block = shmem_align(std::max(alignof(T), sizeof(void*)), Array::bytes_for(size));
    if (!block && size > 0) throw std::bad_alloc();
    return block;
  }
};

/// A lock of the whole job, for std::scoped_lock and std::unique_lock.
class Lock {
 public:
  void lock() { shmem_set_lock(word_.data()); }
  bool try_lock() { return shmem_test_lock(word_.data()) == 0; }
  void unlock() { shmem_clear_lock(word_.data()); }

 private:
  Array<long> word_{1};
};

/// A team that a split has made. It is false on the PEs that are no members.
class Team {
 public:
  // These are members so that `using namespace farside` leaves their names to the program.
  template <class T>
  class Array;
  class Registration;
  class Request;

  Team() = default;

  /// Throws std::runtime_error, on all the parent's PEs, if the split is refused.
  Team(shmem_team_t parent, int start, int stride, int size) {
    shmem_team_t team = SHMEM_TEAM_INVALID;
    require(shmem_team_split_strided(parent, start, stride, size, nullptr, 0, &team));
    *this = Team(team);
  }

  /// Takes over a team that the C routines have made.
  explicit Team(shmem_team_t team) noexcept : team_(team) {}

  /// This PE's row and column, with the parent laid out in rows of `width`.
  static std::pair<Team, Team> grid(shmem_team_t parent, int width) {
    shmem_team_t row = SHMEM_TEAM_INVALID;
    shmem_team_t column = SHMEM_TEAM_INVALID;
    require(shmem_team_split_2d(parent, width, nullptr, 0, &row, nullptr, 0, &column));
    return {Team(row), Team(column)};
  }

  /// This PE's lines along x, y and z, with the parent laid out in a box, x first.
  static std::array<Team, 3> box(shmem_team_t parent, int xrange, int yrange, int zrange) {
    shmem_team_t x = SHMEM_TEAM_INVALID;
    shmem_team_t y = SHMEM_TEAM_INVALID;
    shmem_team_t z = SHMEM_TEAM_INVALID;
    require(shmemx_team_split_3d(parent, xrange, yrange, zrange, &x, &y, &z));
    return {Team(x), Team(y), Team(z)};
  }

  /// The parent's PEs that give this colour, in the order of their keys.
  static Team of_color(shmem_team_t parent, int color, int key = 0) {
    shmem_team_t team = SHMEM_TEAM_INVALID;
    require(shmemx_team_split_color(parent, color, key, &team));
    return Team(team);
  }

  shmem_team_t get() const noexcept { return team_.get(); }
  explicit operator bool() const noexcept { return get() != SHMEM_TEAM_INVALID; }

  int my_pe() const { return shmem_team_my_pe(get()); }
  int n_pes() const { return shmem_team_n_pes(get()); }
  void sync() const { shmem_team_sync(get()); }

 private:
  static void require(int status) {
    if (status != 0) throw std::runtime_error("farside::Team: the split was refused");
  }

  detail::Collective<shmem_team_t, shmem_team_destroy> team_;
};

/// A block that is symmetric among a team's members, and empty elsewhere. It must end before its
/// team does.
template <class T>
class Team::Array : public detail::Elements<T, detail::TeamMemory, detail::free_in_team> {
  static_assert(alignof(T) <= 4096, "a team's block is aligned to a page");

 public:
  Array() = default;

  /// No member returns before all have filled their elements. Throws std::bad_alloc on all or none.
  Array(shmem_team_t team, std::size_t size, const T& value = {})
      : Array::Elements({team, allocate(team, size)}, size, value) {
    if (this->data()) shmem_team_sync(team);
  }

 private:
  static void* allocate(shmem_team_t team, std::size_t size) {
    void* block = shmemx_team_malloc(team, Array::bytes_for(size));
    if (!block && size > 0 && team != SHMEM_TEAM_INVALID) throw std::bad_alloc();
    return block;
  }
};

/// Keeps a buffer of each member symmetric among them. It must end before the buffer and the team.
class Team::Registration {
 public:
  Registration() = default;

  /// Throws std::runtime_error on all members or none. It does nothing for SHMEM_TEAM_INVALID.
  template <detail::Contiguous Buffer>
  Registration(shmem_team_t team, Buffer& buffer) {
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(buffer));
    if (team == SHMEM_TEAM_INVALID || bytes.empty()) return;
    if (shmemx_register(team, bytes.data(), bytes.size()) != 0) {
      throw std::runtime_error("farside::Team::Registration: the buffer was refused");
    }
    buffer_ = decltype(buffer_)({team, bytes.data()});
  }

 private:
  detail::Collective<detail::TeamMemory, detail::unregister> buffer_;
};

/// A non-blocking collective. Its end waits, under an exception too, since the buffers end next.
class Team::Request {
 public:
  Request() = default;
  Request(Request&& other) noexcept : request_(std::exchange(other.request_, SHMEMX_REQ_INVALID)) {}
  Request& operator=(Request other) noexcept {
    std::swap(request_, other.request_);
    return *this;
  }
  ~Request() { wait(); }

  /// The last argument of the routine that starts a collective. It waits for any earlier one.
  shmemx_req_h* out() {
    wait();
    return &request_;
  }

  /// Whether it is complete.
  bool test() { return request_ == SHMEMX_REQ_INVALID || shmemx_req_test(&request_) == 0; }
  void wait() {
    if (request_ != SHMEMX_REQ_INVALID) shmemx_req_wait(&request_);
  }

 private:
  shmemx_req_h request_ = SHMEMX_REQ_INVALID;
};

/// A stream of operations, which its end completes. It must end before its team does.
class Context {
 public:
  /// Throws std::runtime_error if there is none to be had.
  explicit Context(shmem_team_t team = SHMEM_TEAM_WORLD, long options = 0) {
    if (shmem_team_create_ctx(team, options, &context_) != 0) {
      throw std::runtime_error("farside::Context: the team is invalid, or has too many contexts");
    }
  }
  Context(Context&& other) noexcept : context_(std::exchange(other.context_, SHMEM_CTX_INVALID)) {}
  Context& operator=(Context other) noexcept {
    std::swap(context_, other.context_);
    return *this;
  }
  ~Context() {
    if (context_ != SHMEM_CTX_INVALID) shmem_ctx_destroy(context_);
  }

  shmem_ctx_t get() const noexcept { return context_; }

  void fence() const { shmem_ctx_fence(context_); }
  void quiet() const { shmem_ctx_quiet(context_); }

 private:
  shmem_ctx_t context_ = SHMEM_CTX_INVALID;
};

// Each transfer copies all of `source` to the front of `dest`, as the C routine of its name does.
// It throws std::length_error if `dest` is shorter.

template <detail::Contiguous Dest, detail::Contiguous Source>
void put(Dest&& dest, const Source& source, int pe, shmem_ctx_t context = SHMEM_CTX_DEFAULT) {
  detail::transfer<shmem_ctx_putmem>("put", dest, source, pe, context);
}

template <detail::Contiguous Dest, detail::Contiguous Source>
void put_nbi(Dest&& dest, const Source& source, int pe, shmem_ctx_t context = SHMEM_CTX_DEFAULT) {
  detail::transfer<shmem_ctx_putmem_nbi>("put_nbi", dest, source, pe, context);
}

template <detail::Contiguous Dest, detail::Contiguous Source>
void get(Dest&& dest, const Source& source, int pe, shmem_ctx_t context = SHMEM_CTX_DEFAULT) {
  detail::transfer<shmem_ctx_getmem>("get", dest, source, pe, context);
}

template <detail::Contiguous Dest, detail::Contiguous Source>
void get_nbi(Dest&& dest, const Source& source, int pe, shmem_ctx_t context = SHMEM_CTX_DEFAULT) {
  detail::transfer<shmem_ctx_getmem_nbi>("get_nbi", dest, source, pe, context);
}

}  // namespace v1
}  // namespace farside
