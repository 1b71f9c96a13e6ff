// Help with a name that is no setting's.
#pragma once

#include <string_view>

#include "base/settings.hpp"

namespace farside {

const Setting& nearest_setting(std::string_view name);

/// One warning for each FARSIDE_ variable that nothing reads.
void warn_of_unknown_variables(const char* routine);

}  // namespace farside
