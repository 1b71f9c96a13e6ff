#include "mpi_compat/io/file_access.hpp"

#include <numeric>

#include "base/activity.hpp"
#include "mpi_compat/coll/exchanges.hpp"
#include "mpi_compat/datatype/ranges.hpp"
#include "mpi_compat/datatype/status.hpp"
#include "mpi_compat/io/file_rounds.hpp"
#include "mpi_compat/request/buffer_in_flight.hpp"
#include "mpi_compat/request/completion.hpp"
#include "runtime/races/event.hpp"

namespace farside::mpi {
namespace {

/// Reading a gap up to this size costs less than another system call.
constexpr Count kWidestSievedGap = 4096;

/// Calls `visit(offset, bytes)` for each longest stretch of consecutive bytes in the file.
template <class Visit>
void for_each_stretch(const FileView& view, Count position, Count bytes, Visit visit) {
  Count first = 0;
  Count length = 0;
  view.for_each_run(position, bytes, [&](const Run& run) {
    for (Count block = 0; block < run.blocks; ++block) {
      const Count offset = run.offset + block * run.stride;
      if (length > 0 && offset != first + length) visit(first, std::exchange(length, 0));
      if (length == 0) first = offset;
      length += run.block_bytes;
    }
  });
  if (length > 0) visit(first, length);
}

races::Use use_of(Direction direction) {
  return direction == Direction::read ? races::kWrite : races::kRead;
}

/// The work is done, but the program may not count on that until it has completed the request.
class AccessWatch final : public RequestWatch {
 public:
  AccessWatch(const Data& data, Direction direction) { buffer_.begin(data, use_of(direction)); }

 private:
  void on_completion(const Request& /*request*/) override { buffer_.complete(call()); }
  void on_abandonment() override { buffer_.release(); }

  BufferInFlight buffer_;
};

}  // namespace

/// Errors are usually returned, and the other ranks would be left waiting.
void Access::fail_alike(Company company, const std::function<void()>& work) const {
  company == Company::together ? file_.all_or_none(work) : work();
}

void Access::check(Place place) {
  const FileView& view = file_.view;
  file_.require_allowed(direction_);
  if (place.kind != Place::Kind::shared_pointer) file_.require_random_access();
  non_negative({place.elements, "offset"});
  const Data given = buffer_.checked();
  // A view of nothing is how a rank sits a collective call out.
  if (given.bytes() > 0 && !(view.is_empty() && direction_ == Direction::read)) {
    if (view.is_empty()) fail(MPI_ERR_IO, "the view's filetype is empty, and count is not 0.");
    data_ = given;
    file_bytes_ = product(buffer_.count.value,
                          view.representation().in_file(type_of(buffer_.datatype))->size);
  }
  if (file_bytes_ % view.element_bytes() != 0) {
    fail(MPI_ERR_TYPE,
         "count and datatype give %ld bytes, which are no whole number of etypes of %ld.",
         file_bytes_, view.element_bytes());
  }
  const Count first =
      place.kind == Place::Kind::own_pointer ? file_.position.load() : place.elements;
  // An overflow is found here on all ranks, and before a pointer has moved.
  view.offset_of(wrapping_add(product(first, view.element_bytes()), file_bytes_));
}

/// Moves the pointer past this access, and returns where it begins, in etypes.
Count Access::claim(Place place, Company company) const {
  const Count elements = file_bytes_ / file_.view.element_bytes();
  if (place.kind == Place::Kind::given) return place.elements;
  if (place.kind == Place::Kind::own_pointer) return file_.position.fetch_add(elements);
  if (company == Company::alone) return file_.shared_position.add(elements);
  const std::vector<Count> all = from_each_peer(file_.comm, elements);
  const Count total = std::reduce(all.begin(), all.end());
  const Count base = file_.comm->rank == 0 ? file_.shared_position.add(total) : 0;
  return std::reduce(all.begin(), all.begin() + file_.comm->rank,
                     from_each_peer(file_.comm, base)[0]);
}

Count Access::run(Place place, Company company) {
  fail_alike(company, [&] { check(place); });
  const char* routine = activity.routine;
  const Count moved = claim_and_move(place, company);
  if (races::is_on()) {
    races::Event(routine).access_own(ranges_of(data_, moved), use_of(direction_));
  }
  return moved;
}

Count Access::claim_and_move(Place place, Company company) {
  const FileView& view = file_.view;
  const Count first = claim(place, company);
  if (file_.is_pipe) return move_in_turn(first);
  const Count position = product(first, view.element_bytes());
  // Only now is the place of a shared pointer known.
  const Count last = view.offset_of(wrapping_add(position, std::max<Count>(file_bytes_ - 1, 0)));
  std::optional<Storage::RangeLock> lock;
  if (file_.is_atomic) {
    company = Company::alone;
    const bool has_range = view.ascends(position, file_bytes_);
    if (file_bytes_ > 0) {
      lock.emplace(file_.storage, direction_, has_range ? view.offset_of(position) : 0,
                   has_range ? last + 1 : INT64_MAX);
    }
  }
  if (direction_ == Direction::write) file_.has_unsynced_writes = true;
  const Count moved = move_as_represented(position, company);
  if (moved < data_.bytes() && place.kind == Place::Kind::own_pointer) {
    // A read that meets the end of the file leaves the pointer there.
    const Count end = std::max(position / view.element_bytes(), view.end_of(file_.storage.size()));
    file_.position = std::min<Count>(file_.position, end);
  }
  return moved;
}

MPI_Request Access::start(Place place) {
  const Count moved = run(place, Company::alone);
  MPI_Request handle = start_condition(stream_of(0), [] { return true; });
  Request& request = request_of(handle);
  set_bytes(request.status, moved);
  if (checks_fully()) {
    request.watch = std::make_unique<AccessWatch>(data_, direction_);
    request.watch->start();
  }
  return handle;
}

void Access::split(Place place) {
  file_.all_or_none([&] {
    if (!file_.split_bytes) return;
    fail(MPI_ERR_OTHER, "a split call has been begun already.\nEnd it first.");
  });
  file_.split_bytes = run(place, Company::together);
}

/// A pipe has no offsets, so an access waits for all that have claimed earlier places.
Count Access::move_in_turn(Count first) const {
  const Count element_bytes = file_.view.element_bytes();
  if (file_bytes_ == 0) return 0;
  const SharedPosition& ended = file_.pipe_position;
  const Awaiting awaiting([] { return "the earlier accesses to the pipe"; });
  wait_for(running_job(), [&] { return ended.add(0) >= first; });
  const auto pass_turn = [&] { ended.add(file_bytes_ / element_bytes); };
  Count moved = 0;
  try {
    moved = move_as_represented(product(first, element_bytes), Company::alone);
  } catch (const std::exception&) {
    pass_turn();
    throw;
  }
  pass_turn();
  return moved;
}

Count Access::move_as_represented(Count position, Company company) const {
  return file_.view.representation().is_native() ? move(position, data_, company)
                                                 : move_converted(position, company);
}

Count Access::move(Count position, const Data& data, Company company) const {
  if (company == Company::together && file_.comm->size() > 1) {
    if (const auto moved = try_in_rounds(file_, direction_, position, data)) return *moved;
  }
  return move_alone(position, data);
}

Count Access::move_converted(Count position, Company company) const {
  const Representation& representation = file_.view.representation();
  const TypePointer unit =
      Representation::unit_of(type_of(file_bytes_ > 0 ? buffer_.datatype : Named{MPI_BYTE, ""}));
  const Count unit_bytes = file_bytes_ > 0 ? representation.in_file(unit)->size : 1;
  const Count units = file_bytes_ / unit_bytes;
  const Count batch = std::max<Count>(file_.buffer_bytes / std::max(unit_bytes, unit->size), 1);
  Room room;
  std::byte* stage = room.of(std::min(batch, units) * unit_bytes);

  Count done = 0;
  bool is_at_end = false;
  const auto convert = [&](const Representation::Convert& function, Count count) {
    fail_alike(company, [&] {
      if (count > 0) function({buffer_, *unit, done, count}, stage);
    });
  };
  Count turns = (units + batch - 1) / batch;
  if (company == Company::together) turns = std::ranges::max(from_each_peer(file_.comm, turns));
  while (turns-- > 0) {
    const Count wanted = is_at_end ? 0 : std::min(batch, units - done);
    if (direction_ == Direction::write) convert(representation.write, wanted);
    Count moved = 0;
    const Data part(stage, wanted * unit_bytes);
    fail_alike(company, [&] { moved = move(position + done * unit_bytes, part, company); });
    moved /= unit_bytes;
    if (direction_ == Direction::read) convert(representation.read, moved);
    is_at_end = is_at_end || moved < wanted;
    done += moved;
  }
  return done * unit->size;
}

Count Access::move_alone(Count position, const Data& data) const {
  const bool reads = direction_ == Direction::read;
  if (data.is_contiguous()) {
    if (reads) return read_alone(position, data.first(), data.bytes());
    write_alone(position, data.first(), data.bytes());
    return data.bytes();
  }
  Room room;
  std::byte* stage = room.of(std::min(file_.buffer_bytes, data.bytes()));
  for (Count done = 0; done < data.bytes(); done += file_.buffer_bytes) {
    const Count part = std::min(file_.buffer_bytes, data.bytes() - done);
    if (reads) {
      const Count found = read_alone(position + done, stage, part);
      data.unpack(done, found, stage);
      if (found < part) return done + found;
    } else {
      data.pack(done, part, stage);
      write_alone(position + done, stage, part);
    }
  }
  return data.bytes();
}

/// A gap is never written, since another rank may be writing there.
void Access::write_alone(Count position, const std::byte* source, Count bytes) const {
  for_each_stretch(file_.view, position, bytes, [&](Count offset, Count length) {
    file_.storage.write(offset, std::exchange(source, source + length), length);
  });
}

/// Short stretches that lie close together are taken from one longer read.
Count Access::read_alone(Count position, std::byte* dest, Count bytes) const {
  constexpr Count kSieveBytes = 256 << 10;
  const Count room = std::min(kSieveBytes, file_.buffer_bytes);
  Room sieve;
  Count sieve_first = 0;
  Count sieve_end = 0;
  Count last_end = -kWidestSievedGap - 1;
  Count done = 0;
  bool is_at_end = false;
  for_each_stretch(file_.view, position, bytes, [&](Count offset, Count length) {
    if (is_at_end) return;
    const auto is_held = [&] { return offset >= sieve_first && offset + length <= sieve_end; };
    if (!is_held() && length <= kWidestSievedGap && offset - last_end <= kWidestSievedGap) {
      sieve_first = offset;
      sieve_end = offset + file_.storage.read(offset, sieve.of(room), room);
    }
    Count found = length;
    if (is_held()) {
      std::copy_n(sieve.of(room) + (offset - sieve_first), length, dest + done);
    } else {
      found = file_.storage.read(offset, dest + done, length);
    }
    is_at_end = found < length;
    last_end = offset + length;
    done += found;
  });
  return done;
}

void give_bytes(Count bytes, MPI_Status* status) {
  give_status(status_of(MPI_ANY_SOURCE, MPI_ANY_TAG, bytes), status);
}

}  // namespace farside::mpi
