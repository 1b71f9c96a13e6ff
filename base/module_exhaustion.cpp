// A module's `ran_out_of`, which passes the call on to the core that has loaded the module.
#include <cstdlib>

#include "base/exhaustion.hpp"

extern "C" {
[[gnu::visibility("default")]] void (*farside_core_ran_out_of)(farside::Resource) = nullptr;
}

namespace farside {

void ran_out_of(Resource resource) noexcept {
  if (farside_core_ran_out_of) farside_core_ran_out_of(resource);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace farside
