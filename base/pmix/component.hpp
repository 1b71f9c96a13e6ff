// What the PMIx component provides.
#pragma once

#include <string>

#include "base/application.hpp"
#include "base/components.hpp"

namespace farside::pmix {

/// Ends the job, and does not return. `message` gives the cause, and on a second line the cure.
using Fail = void (*)(const std::string& message);

struct Component {
  static constexpr const char* kKind = "launcher";

  /// Throws `Unusable`.
  LauncherConnection (*connect)(Fail fail);
  std::string (*describe_library)();
};

}  // namespace farside::pmix
