#include "mpi_compat/env/environment.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/application.hpp"
#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "memheap/extents.hpp"
#include "mpi_compat/check/inspection.hpp"
#include "mpi_compat/comm/groups.hpp"
#include "mpi_compat/core/hardware.hpp"
#include "mpi_compat/core/initial_error_handler.hpp"
#include "mpi_compat/datatype/named_types.hpp"
#include "mpi_compat/datatype/operations.hpp"
#include "mpi_compat/request/completion.hpp"
#include "runtime/job/lifecycle.hpp"

namespace farside::mpi {
namespace {

constinit std::atomic<bool> is_initialized{false};
int level = MPI_THREAD_SINGLE;
pid_t main_thread = 0;

/// Info objects and error classes work before MPI_Init. In a static link, the priority puts this
/// before the program's own constructors.
[[gnu::constructor(102)]] void predefine_objects() noexcept {
  predefine_error_handlers();
  predefine_operations();
  predefine_types();
  predefine(MPI_GROUP_EMPTY, std::make_shared<ProcessGroup>());
  predefine(MPI_INFO_ENV, std::make_shared<Info>());
}

void predefine_comm(MPI_Comm handle, const char* name, PeList members) {
  const auto comm = std::make_shared<Comm>(std::move(members),
                                           context_in(0, hash_of(Job::kMpiTag, number_of(handle))));
  comm->name.set(name);
  comm->set_error_handler(initial_error_handler());
  predefine(handle, comm);
}

/// Collective. Numbers the job's programs in the order of their first ranks.
int number_by_program(Job& job) {
  Group world(job.resources(), PeList(0, 1, job.size()), hash_of(Job::kMpiTag, 1));
  const auto own = static_cast<long>(std::hash<std::string_view>()(program_invocation_name) >> 1);
  int own_number = -1;
  for (int number = 0;; ++number) {
    const int first = world.reduced(ReduceOp::min, own_number < 0 ? job.pe() : job.size());
    if (first == job.size()) return own_number;
    if (world.reduced(ReduceOp::max, job.pe() == first ? own : 0) == own) own_number = number;
  }
}

/// With blanks between them.
std::string program_arguments() {
  std::ifstream command("/proc/self/cmdline");
  std::string words;
  std::string word;
  std::getline(command, word, '\0');
  while (std::getline(command, word, '\0')) words += ' ' + word;
  return std::string(trim(words));
}

}  // namespace

const char* name_of_level(int thread_level) {
  return thread_level == MPI_THREAD_SINGLE       ? "MPI_THREAD_SINGLE"
         : thread_level == MPI_THREAD_FUNNELED   ? "MPI_THREAD_FUNNELED"
         : thread_level == MPI_THREAD_SERIALIZED ? "MPI_THREAD_SERIALIZED"
         : thread_level == MPI_THREAD_MULTIPLE   ? "MPI_THREAD_MULTIPLE"
                                                 : nullptr;
}

/// The library is always thread safe, so the level is only what the program says of itself.
void initialize(int required, int* provided) {
  if (is_initialized)
    fail(MPI_ERR_OTHER, "MPI has been initialized before.\nAsk MPI_Initialized first.");
  if (!name_of_level(required))
    fail(MPI_ERR_ARG, "required %d is no thread level.\nUse MPI_THREAD_MULTIPLE, for one.",
         required);
  level = required;
  main_thread = ::gettid();
  enforce_thread_level(level);
  Job& job = hold_job(Holder::world, level == MPI_THREAD_MULTIPLE);
  predefine_comm(MPI_COMM_WORLD, "MPI_COMM_WORLD", {0, 1, job.size()});
  predefine_comm(MPI_COMM_SELF, "MPI_COMM_SELF", {job.pe(), 1, 1});
  if (!application_number()) application_number() = number_by_program(job);
  Info& environment = *object_of<Info>(MPI_INFO_ENV);
  environment.set("maxprocs", std::to_string(job.size()));
  environment.take_from(*describe_environment());
  environment.set("thread_level", name_of_level(level));
  is_initialized = true;
  if (provided) *provided = level;
}

void finalize() {
  // Exit handlers finalize whatever has happened.
  if (is_cut_off()) return;
  for (MPI_Comm handle : {MPI_COMM_SELF, MPI_COMM_WORLD}) comm_of(handle)->attributes.clear(handle);
  prepare_to_let_go(Holder::world);
  for (MPI_Comm handle : {MPI_COMM_SELF, MPI_COMM_WORLD}) {
    finish(comm_of(handle)->send_buffer.flush(), MPI_STATUS_IGNORE);
  }
  finish(process_buffer().flush(), MPI_STATUS_IGNORE);
  wait_for_abandoned_sends();
  meet_for_finalize(comm_of(MPI_COMM_WORLD));
  is_finalized = true;
  let_go_of_job();
}

bool has_been_initialized() { return is_initialized; }
bool has_been_finalized() { return is_finalized; }

void abort_job(int code) {
  warn("MPI_Abort", "the program has ended the job with code %d.", code);
  // A code that is not 0 must not look like success when the shell keeps only its low byte.
  global_exit(code != 0 && (code & 0xff) == 0 ? 1 : code & 0xff);
}

int thread_level() { return running_job(), level; }
bool is_main_thread() { return running_job(), ::gettid() == main_thread; }

void library_version(char* version, Named<int*> length) {
  out(length) = copy_text("Farside " FARSIDE_VERSION ", MPI 5.0 with the standard ABI", version,
                          MPI_MAX_LIBRARY_VERSION_STRING);
}

void processor_name(char* name, Named<int*> length) {
  out(length) = copy_text(host_name(), name, MPI_MAX_PROCESSOR_NAME);
}

std::shared_ptr<Info> describe_environment() {
  auto info = std::make_shared<Info>();
  const auto set = [&](const char* key, std::string_view value) {
    if (!value.empty()) info->set(key, value.substr(0, MPI_MAX_INFO_VAL));
  };
  std::error_code ignored;
  set("command", program_invocation_name);
  set("argv", program_arguments());
  set("wdir", std::filesystem::current_path(ignored).native());
  for (const char* key : kInfoKeys) {
    if (const char* value = value_from_oshrun(key)) set(key, value);
  }
  info->set("host", host_name());
  info->set("mpi_memory_alloc_kinds", "mpi,system");
  // Only MPI_Init learns the job's size and the thread level.
  if (is_initialized) info->take_from(*object_of<Info>(MPI_INFO_ENV));
  return info;
}

MPI_Info describe_hardware() {
  auto info = std::make_shared<Info>();
  info->set("mpi_shared_memory", "true");
  for (const ResourceType& type : kResourceTypes) {
    if (type.exists()) info->set(type.uri, type.own_instance() != MPI_UNDEFINED ? "true" : "false");
  }
  return publish(std::move(info));
}

void allocate_memory(Named<Count> bytes, MPI_Info info, void* place) {
  const auto wanted = static_cast<std::size_t>(non_negative(bytes, MPI_ERR_SIZE));
  const std::size_t asked =
      std::strtoul(hint(info, "mpi_minimum_memory_alignment").value_or("").c_str(), nullptr, 10);
  auto& pointer = out(Named{static_cast<void**>(place), "baseptr"});
  if (::posix_memalign(&pointer, std::max(asked, kCacheLineBytes), wanted) != 0) {
    fail(MPI_ERR_NO_MEM, "there is no room for size %zu, or its alignment is no power of two.",
         wanted);
  }
  if (checks_fully()) note_allocation(pointer, wanted);
}

void free_memory(void* base) {
  forget_allocation(base);
  std::free(base);
}

}  // namespace farside::mpi
