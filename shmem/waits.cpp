#include "shmem/waits.hpp"

#include <array>

#include "base/diagnostics.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "shmem/atomics.hpp"

namespace farside::shmem {

void Comparison::report_unknown(Routine routine, int cmp) noexcept {
  fatal(routine, "cmp %d is no comparison.\nUse SHMEM_CMP_EQ, _NE, _GT, _GE, _LT or _LE.", cmp);
}

std::string Comparison::describe(const char* argument, const std::string& value,
                                 const std::string& bound) const {
  constexpr std::array kSigns{"", "<", "==", "<=", ">", "!=", ">="};
  return format("%s, now %s, to be %s %s", argument, value.c_str(), kSigns[outcomes_],
                bound.c_str());
}

std::uint64_t fetch_signal(const std::uint64_t* signal, Routine routine) noexcept {
  require_local(routine, "sig_addr", signal, sizeof *signal, Access::read);
  const std::uint64_t value = load_polled(signal);
  if (races::is_on()) note_seen(routine, signal, sizeof *signal);
  return note_polled(value, routine);
}

std::size_t random_start(std::size_t count) noexcept {
  thread_local std::uint64_t calls = 0;
  return hash_of(0, ++calls) % count;
}

}  // namespace farside::shmem
