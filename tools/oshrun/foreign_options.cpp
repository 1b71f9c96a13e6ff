#include "tools/oshrun/foreign_options.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace farside::oshrun {

bool is_open_mpi_parameter(std::string_view name) {
  constexpr std::string_view kFrameworks =
      "accelerator atomic bml btl coll ess fbtl fcoll fs grpcomm hwloc io iof mca memheap memory "
      "mpi mpool mtl odls ompi oob op opal orte osc oshmem patcher plm pmix pml prte ras rcache "
      "rmaps routed scoll sharedfp shmem smsc spml sshmem topo";
  const auto frameworks = split(kFrameworks, ' ');
  return std::find(frameworks.begin(), frameworks.end(), name.substr(0, name.find('_'))) !=
         frameworks.end();
}

}  // namespace farside::oshrun
