#include "runtime/job/job_info.hpp"

#include <sys/random.h>

#include <cstring>
#include <string>

#include "base/diagnostics.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace farside {

JobInfo agree_on_job_info(const char* routine, ProcessManager& manager, unsigned generation,
                          const Settings& settings, const Globals& globals) {
  const TransportChoice& transport = settings.transport;
  JobInfo own{0,
              {},
              globals.executable().fingerprint,
              settings.symmetric_size.value_or(UINT64_MAX),
              hash_of(std::hash<std::string>{}(transport.network), transport.automatic,
                      transport.shared_memory, settings.node_size, settings.atomics, settings.check,
                      settings.check == CheckLevel::full && settings.races != RaceReports::off)};
  const std::string key = format("farside-info-%u", generation);
  if (manager.rank() == 0) {
    if (::getentropy(&own.job_id, sizeof own.job_id) != 0 ||
        ::getentropy(&own.secret, sizeof own.secret) != 0) {
      fatal_errno(routine, "get random bytes");
    }
    manager.publish(key, std::string(reinterpret_cast<const char*>(&own), sizeof own));
  }
  manager.fence();

  JobInfo agreed{};
  manager.look_up(0, key).copy(reinterpret_cast<char*>(&agreed), sizeof agreed);
  if (agreed.symmetric_size != own.symmetric_size) {
    fatal(routine,
          "SHMEM_SYMMETRIC_SIZE differs between this PE and PE 0.\n"
          "Give all PEs the same value, with oshrun -x.");
  }
  if (agreed.paths != own.paths) {
    fatal(routine,
          "transport, node_size, atomics, races or check differs between this PE and PE 0.\n"
          "Give all PEs the same values, with oshrun --mca.");
  }
  return agreed;
}

}  // namespace farside
