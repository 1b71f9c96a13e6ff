#include "mpi_compat/env/leaks.hpp"

#include "base/activity.hpp"
#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "mpi_compat/comm/groups.hpp"
#include "mpi_compat/io/file.hpp"
#include "mpi_compat/rma/window.hpp"

namespace farside::mpi {
namespace {

struct Leak {
  const char* noun;
  const char* freeing_call;
  int count = 0;
  std::optional<ProgramCall> origin = {};  ///< Of one of them.
};

template <class Object>
Leak leak_of(const char* freeing_call) {
  Leak leak{Object::kNoun, freeing_call};
  handles<Object>.for_each_made([&](const Object& object, int references) {
    if constexpr (std::is_same_v<Object, Datatype>) references -= object.reducers;
    leak.count += references;
    if (!leak.origin && references > 0) leak.origin = object.made_at;
  });
  return leak;
}

}  // namespace

void warn_of_leaks(Group& world) {
  std::vector leaks{leak_of<Comm>("MPI_Comm_free"),          leak_of<Datatype>("MPI_Type_free"),
                    leak_of<ProcessGroup>("MPI_Group_free"), leak_of<Operation>("MPI_Op_free"),
                    leak_of<Info>("MPI_Info_free"),          leak_of<Window>("MPI_Win_free"),
                    leak_of<File>("MPI_File_close")};
  std::erase_if(leaks, [](const Leak& leak) { return leak.count == 0; });
  if (world.reduced(ReduceOp::min, leaks.empty() ? world.size() : world.rank()) != world.rank())
    return;
  std::string lines;
  for (const Leak& leak : leaks) {
    const bool is_one = leak.count == 1;
    lines += format("\n%d %s%s from %s. Call %s.", leak.count, leak.noun, is_one ? "" : "s, one",
                    leak.origin->describe().c_str(), leak.freeing_call);
  }
  warn(activity.routine, "some handles were never freed:%s", lines.c_str());
}

}  // namespace farside::mpi
