#include "tests/shmem/suite.hpp"

#include <shmemx.h>

#include <algorithm>
#include <cfloat>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace farside::test {
namespace {

// Buffers among the globals are stacked in here.
alignas(64) Byte global_arena[2560 * kKiB];
std::size_t global_arena_used = 0;

template <class T>
long double read_as(const void* from, std::size_t index = 0) {
  T value;
  std::memcpy(&value, static_cast<const Byte*>(from) + index * sizeof value, sizeof value);
  return static_cast<long double>(value);
}

template <class T, class From>
void write_as(void* to, From from, std::size_t index = 0) {
  const auto value = static_cast<T>(from);
  std::memcpy(static_cast<Byte*>(to) + index * sizeof value, &value, sizeof value);
}

std::uint64_t bits_of(const Number& number) {
  return number.real < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(number.real))
                         : static_cast<std::uint64_t>(number.real);
}

Number from_bits(const Type& type, std::uint64_t bits) {
  if (type.kind == kUnsigned) return {static_cast<long double>(bits)};
  return {static_cast<long double>(static_cast<std::int64_t>(bits))};
}

}  // namespace

int my_pe() { return shmem_my_pe(); }
int n_pes() { return shmem_n_pes(); }
int last_pe() { return n_pes() - 1; }
int next_pe() { return (my_pe() + 1) % n_pes(); }
int previous_pe() { return (my_pe() + last_pe()) % n_pes(); }

bool shares_memory() {
  static const char* const value = std::getenv("SUITE_SHARES_MEMORY");
  return value != nullptr && *value == '1';
}

bool everywhere(bool condition) {
  static int mine;
  static int all;
  mine = condition ? 1 : 0;
  shmem_sync_all();
  shmem_int_min_reduce(SHMEM_TEAM_WORLD, &all, &mine, 1);
  return all == 1;
}

const char* name_of(Place place) {
  constexpr const char* kNames[] = {"on the heap", "in globals", "in team memory", "registered"};
  return kNames[static_cast<int>(place)];
}

Buffer::Buffer(std::size_t size, Byte fill, Place place)
    : size_((size + 63) / 64 * 64), place_(place) {
  if (place == Place::kHeap) {
    data_ = static_cast<Byte*>(shmem_malloc(size_));
  } else if (place == Place::kTeam) {
    data_ = static_cast<Byte*>(shmemx_team_malloc(SHMEM_TEAM_WORLD, size_));
  } else if (place == Place::kRegistered) {
    registered_.resize(size_ + sizeof(Cell) * static_cast<std::size_t>(my_pe()));
    data_ = &*(registered_.end() - static_cast<std::ptrdiff_t>(size_));
    EXPECT_EQ(shmemx_register(SHMEM_TEAM_WORLD, data_, size_), 0);
  } else {
    data_ = global_arena + global_arena_used;
    global_arena_used += size_;
  }
  if (data_ == nullptr || global_arena_used > sizeof global_arena) {
    ADD_FAILURE() << "no room for " << size << " bytes " << name_of(place);
    return;
  }
  std::memset(data_, fill, size_);
  shmem_barrier_all();
}

Buffer::~Buffer() {
  if (place_ == Place::kHeap) {
    shmem_free(data_);
  } else if (place_ == Place::kTeam) {
    shmemx_team_free(SHMEM_TEAM_WORLD, data_);
  } else if (place_ == Place::kRegistered) {
    EXPECT_EQ(shmemx_unregister(SHMEM_TEAM_WORLD, data_), 0);
  } else {
    shmem_barrier_all();
    global_arena_used -= size_;
  }
}

Team::Team(int start, int stride, int size, int contexts) {
  for (int i = 0; i < size; ++i) {
    members.push_back(start + i * stride);
    if (members.back() == my_pe()) rank = i;
  }
  const shmem_team_config_t config{contexts};
  EXPECT_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, start, stride, size, &config,
                                     SHMEM_TEAM_NUM_CONTEXTS, &handle),
            0);
  EXPECT_EQ(shmem_team_my_pe(handle), rank);
}

Triplet random_triplet(Random& random, int parent_size) {
  // The larger of two draws, since small teams would otherwise be most of them.
  const int first = random.between(1, parent_size);
  const int size = std::max(first, random.between(1, parent_size));
  if (size == 1) return {random.between(0, parent_size - 1), random.between(-2, 2), 1};
  const int stride = random.between(1, (parent_size - 1) / (size - 1));
  const int span = stride * (size - 1);
  const int lowest = random.between(0, parent_size - 1 - span);
  if (random.below(2) == 0) return {lowest, stride, size};
  return {lowest + span, -stride, size};
}

BackwardContext::BackwardContext() : team_(last_pe(), -1, n_pes(), 1) {
  EXPECT_EQ(shmem_team_create_ctx(team_.handle, 0, &ctx_), 0);
}

void BackwardContext::aim(Call& call, int pe) const {
  call.ctx = ctx_;
  call.pe = call.with_ctx ? last_pe() - pe : pe;
}

void BackwardContext::barrier() const {
  shmem_ctx_quiet(ctx_);
  shmem_barrier_all();
}

std::ostream& operator<<(std::ostream& stream, const Number& number) {
  stream.precision(LDBL_DIG + 3);
  stream << number.real;
  if (number.imaginary != 0) stream << " + " << number.imaginary << "i";
  return stream;
}

Number load(const Type& type, const void* from) {
  if (type.kind == kComplex) {
    if (type.size == 2 * sizeof(float)) return {read_as<float>(from), read_as<float>(from, 1)};
    return {read_as<double>(from), read_as<double>(from, 1)};
  }
  if (type.kind == kReal) {
    if (type.size == sizeof(float)) return {read_as<float>(from)};
    return {type.size == sizeof(double) ? read_as<double>(from) : read_as<long double>(from)};
  }
  const bool is_signed = type.kind == kSigned;
  switch (type.size) {
    case 1: return {is_signed ? read_as<std::int8_t>(from) : read_as<std::uint8_t>(from)};
    case 2: return {is_signed ? read_as<std::int16_t>(from) : read_as<std::uint16_t>(from)};
    case 4: return {is_signed ? read_as<std::int32_t>(from) : read_as<std::uint32_t>(from)};
    default: return {is_signed ? read_as<std::int64_t>(from) : read_as<std::uint64_t>(from)};
  }
}

void store(const Type& type, void* to, const Number& number) {
  if (type.kind == kComplex) {
    const auto write = type.size == 2 * sizeof(float) ? write_as<float, long double>
                                                      : write_as<double, long double>;
    write(to, number.real, 0);
    return write(to, number.imaginary, 1);
  }
  if (type.kind == kReal) {
    if (type.size == sizeof(float)) return write_as<float>(to, number.real);
    if (type.size == sizeof(double)) return write_as<double>(to, number.real);
    return write_as<long double>(to, number.real);
  }
  switch (type.size) {
    case 1: return write_as<std::uint8_t>(to, bits_of(number));
    case 2: return write_as<std::uint16_t>(to, bits_of(number));
    case 4: return write_as<std::uint32_t>(to, bits_of(number));
    default: return write_as<std::uint64_t>(to, bits_of(number));
  }
}

Cell cell_of(const Type& type, const Number& number) {
  Cell cell;
  store(type, cell.bytes, number);
  return cell;
}

int exact_bits(const Type& type) {
  const int bits = static_cast<int>(type.size) * 8;
  if (type.kind == kUnsigned) return bits;
  if (type.kind == kSigned) return bits - 1;
  const std::size_t part = type.kind == kComplex ? type.size / 2 : type.size;
  if (part == sizeof(float)) return FLT_MANT_DIG;
  return part == sizeof(double) ? DBL_MANT_DIG : 64;
}

Number random_number(const Type& type, int bits, Random& random) {
  const auto part = [&] {
    const auto magnitude = static_cast<long double>(random.next() >> (64 - bits));
    return type.kind != kUnsigned && random.below(2) == 0 ? -magnitude : magnitude;
  };
  return {part(), type.kind == kComplex ? part() : 0};
}

Number combine(const Type& type, Operation operation, const Number& a, const Number& b) {
  switch (operation) {
    case kAnd: return from_bits(type, bits_of(a) & bits_of(b));
    case kOr: return from_bits(type, bits_of(a) | bits_of(b));
    case kXor: return from_bits(type, bits_of(a) ^ bits_of(b));
    case kMax: return a.real > b.real ? a : b;
    case kMin: return a.real < b.real ? a : b;
    case kSum: return {a.real + b.real, a.imaginary + b.imaginary};
    case kProd:
      return {a.real * b.real - a.imaginary * b.imaginary,
              a.real * b.imaginary + a.imaginary * b.real};
    default: std::abort();
  }
}

std::ostream& operator<<(std::ostream& stream, const Case& routine) {
#define NAME(name) #name,
  static constexpr const char* kNames[] = {OPERATIONS(NAME)};
#undef NAME
  const Call& call = routine.call;
  return stream << kNames[call.operation] << " of " << routine.type().name << " ("
                << routine.routines->spelling << (routine.routines->legacy ? ", deprecated" : "")
                << (call.with_ctx ? ", ctx" : "") << (call.nbi ? ", nbi" : "")
                << (call.vector ? ", vector" : "") << ")";
}

std::vector<Case> cases_of(Family family, std::initializer_list<Operation> operations,
                           unsigned forms) {
  std::vector<Case> cases;
  for (const Routines* table : {named_routines, generic_routines, overloaded_routines}) {
    for (const Routines* row = table; row->call != nullptr; ++row) {
      if (row->family != family) continue;
      const unsigned allowed = row->legacy ? kPlainForm : forms;
      for (unsigned form = 0; form <= allowed; ++form) {
        if ((form & ~allowed) != 0) continue;
        for (const Operation operation : operations) {
          Call call{};
          call.operation = operation;
          call.with_ctx = (form & kCtxForms) != 0;
          call.nbi = (form & kNbiForms) != 0;
          call.vector = (form & kVectorForms) != 0;
          cases.push_back({row, call});
        }
      }
    }
  }
  EXPECT_FALSE(cases.empty());
  return cases;
}

namespace {

// The test of whole jobs runs this one, to see that a failure does end the job.
TEST(Harness, DISABLED_FailsOnTheLastPeOnly) { EXPECT_NE(my_pe(), last_pe()); }

}  // namespace
}  // namespace farside::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);

  int provided = SHMEM_THREAD_SINGLE;
  if (shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) != 0 ||
      provided != SHMEM_THREAD_MULTIPLE) {
    std::fputs("shmem_init_thread did not provide SHMEM_THREAD_MULTIPLE\n", stderr);
    return EXIT_FAILURE;
  }
  const int status =
      farside::test::run_tests_as_job({shmem_my_pe(), shmem_n_pes(), shmem_barrier_all});
  shmem_finalize();
  return status;
}
