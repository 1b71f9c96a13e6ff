// Symmetric memory for the fuzz targets that take packets.
#pragma once

#include "memheap/mpool.hpp"

namespace farside::test {

/// Its heap and its globals each have a page, and a step off either's end is a crash.
const Mpool& small_pool();

}  // namespace farside::test
