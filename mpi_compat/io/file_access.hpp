// Reading and writing a file. Every call does its work before it returns, the non-blocking ones
// too.
#pragma once

#include "mpi_compat/io/file.hpp"

namespace farside::mpi {

/// Where an access begins.
struct Place {
  enum class Kind : std::uint8_t { given, own_pointer, shared_pointer };

  static Place at(Count offset) { return {Kind::given, offset}; }
  static Place own() { return {Kind::own_pointer}; }
  static Place shared() { return {Kind::shared_pointer}; }

  Kind kind;
  Count elements = 0;
};

enum class Company : bool { alone, together };

/// One call.
class Access {
 public:
  Access(File& file, Direction direction, const Typed& buffer)
      : file_(file), direction_(direction), buffer_(buffer) {}

  /// Returns how many of the buffer's bytes were moved.
  Count run(Place place, Company company);
  MPI_Request start(Place place);
  void split(Place place);

 private:
  void fail_alike(Company company, const std::function<void()>& work) const;
  void check(Place place);
  Count claim_and_move(Place place, Company company);
  Count claim(Place place, Company company) const;
  Count move_in_turn(Count first) const;
  Count move_as_represented(Count position, Company company) const;
  Count move(Count position, const Data& data, Company company) const;
  Count move_converted(Count position, Company company) const;
  Count move_alone(Count position, const Data& data) const;
  Count read_alone(Count position, std::byte* dest, Count bytes) const;
  void write_alone(Count position, const std::byte* source, Count bytes) const;

  File& file_;
  Direction direction_;
  Typed buffer_;
  Data data_;
  Count file_bytes_ = 0;
};

void give_bytes(Count bytes, MPI_Status* status);

}  // namespace farside::mpi
