// Starting and ending MPI, and what a program can ask about its surroundings.
#pragma once

#include <memory>

#include "base/clock.hpp"
#include "mpi_compat/core/info.hpp"
#include "mpi_compat/env/job_holders.hpp"

namespace farside::mpi {

void initialize(int required, int* provided);
void finalize();
bool has_been_initialized();
bool has_been_finalized();
[[noreturn]] void abort_job(int code);

/// Null if it is none.
const char* name_of_level(int thread_level);
int thread_level();
bool is_main_thread();

void library_version(char* version, Named<int*> length);
void processor_name(char* name, Named<int*> length);
std::shared_ptr<Info> describe_environment();
MPI_Info describe_hardware();

void allocate_memory(Named<Count> bytes, MPI_Info info, void* place);
void free_memory(void* base);

}  // namespace farside::mpi
