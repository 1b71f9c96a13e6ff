#include "tools/profiler/record.hpp"

#include <iomanip>
#include <istream>
#include <ostream>

namespace farside::profiler {
namespace {

template <class Key>
void write_amounts(std::ostream& stream, const std::map<Key, Amount>& amounts) {
  stream << amounts.size() << '\n';
  for (const auto& [key, amount] : amounts) {
    stream << key << ' ' << amount.calls << ' ' << amount.bytes << ' ' << amount.nanoseconds
           << '\n';
  }
}

template <class Key>
void read_amounts(std::istream& stream, std::map<Key, Amount>& amounts) {
  std::size_t count = 0;
  stream >> count;
  Amount amount;
  for (Key key{}; count > 0 && stream >> key >> amount.calls >> amount.bytes >> amount.nanoseconds;
       --count) {
    amounts[key] = amount;
  }
}

}  // namespace

void Record::write(std::ostream& stream) const {
  stream.imbue(std::locale::classic());  // The program's own may group digits.
  stream << pe << ' ' << pes << ' ' << std::quoted(host) << ' ' << nanoseconds << '\n';
  write_amounts(stream, routines);
  write_amounts(stream, targets);
}

std::optional<Record> Record::read(std::istream& stream) {
  Record record;
  stream >> record.pe >> record.pes >> std::quoted(record.host) >> record.nanoseconds;
  read_amounts(stream, record.routines);
  read_amounts(stream, record.targets);
  if (!stream || record.pe < 0 || record.pe >= record.pes) return std::nullopt;
  return record;
}

}  // namespace farside::profiler
