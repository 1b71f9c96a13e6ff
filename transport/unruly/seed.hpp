// How oshrun --shuffle tells the unruly component its seed.
#pragma once

namespace farside::unruly {

/// Holds a decimal number of 32 bits.
inline constexpr const char* kSeedVariable = "UNRULY_SEED";

}  // namespace farside::unruly
