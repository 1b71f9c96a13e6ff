// Finds a network component: in the library, or as a module beside it.
#pragma once

#include <array>
#include <string>

#include "transport/device.hpp"

namespace farside::net {

/// The best first.
inline constexpr std::array<const char*, 3> kComponentNames{"verbs", "ucx", "udapl"};

}  // namespace farside::net

/// `name` may be the path of a module. Throws `Unusable`.
///
/// Weak, so that a static link leaves it out, with the components and the dynamic loader, unless
/// it is asked for with -u.
extern "C" [[gnu::weak]] const farside::net::Component& farside_find_component(
    const std::string& name);
