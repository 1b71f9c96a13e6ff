// A profiling tool that prints the name of each call. Most of its functions are ones that a library
// might be tempted to call for itself.
#include <mpi.h>
#include <stdio.h>

#define WRAP(function, parameters, arguments) \
  int function parameters {                   \
    puts(#function);                          \
    return P##function arguments;             \
  }

// clang-format off
WRAP(MPI_T_init_thread, (int required, int* provided), (required, provided))
WRAP(MPI_Init, (int* argc, char*** argv), (argc, argv))
WRAP(MPI_Init_thread, (int* argc, char*** argv, int required, int* provided),
     (argc, argv, required, provided))
WRAP(MPI_Finalize, (void), ())
WRAP(MPI_Barrier, (MPI_Comm comm), (comm))
WRAP(MPI_Comm_size, (MPI_Comm comm, int* size), (comm, size))
WRAP(MPI_Comm_rank, (MPI_Comm comm, int* rank), (comm, rank))
WRAP(MPI_Wait, (MPI_Request* request, MPI_Status* status), (request, status))
WRAP(MPI_Send, (const void* buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm),
     (buf, count, type, dest, tag, comm))
WRAP(MPI_Allreduce,
     (const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm),
     (in, out, count, type, op, comm))
WRAP(MPI_Allreduce_c,
     (const void* in, void* out, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm),
     (in, out, count, type, op, comm))
// clang-format on
