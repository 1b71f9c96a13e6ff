! What MPI 3.0 removed, through the module and through mpif.h, beside a routine of the program's own.
module own
contains
  subroutine MPI_Type_lb(answer)
    integer :: answer
    answer = 42
  end subroutine
end module

subroutine MPI_Errhandler_get(answer)
  integer :: answer
  answer = 43
end subroutine

subroutine own_routines_win()
  use mpi
  use own
  integer :: first, second
  call MPI_Type_lb(first)
  call MPI_Errhandler_get(second)
  if (first /= 42 .or. second /= 43) stop 1
end subroutine

subroutine handler(comm, code)
  integer :: comm, code, handled
  common /noted/ handled
  handled = code
end subroutine

subroutine handle_errors()
  implicit none
  include 'mpif.h'
  external handler
  integer :: made, found, handled, ierror
  common /noted/ handled
  call MPI_Errhandler_create(handler, made, ierror)
  call MPI_Errhandler_set(MPI_COMM_WORLD, made, ierror)
  call PMPI_Errhandler_get(MPI_COMM_WORLD, found, ierror)
  call MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_RANK, ierror)
  if (found /= made .or. handled /= MPI_ERR_RANK) stop 2
  if (MPI_COMBINER_STRUCT_INTEGER == MPI_COMBINER_STRUCT) stop 3
end subroutine

program removed
  use mpi
  implicit none
  integer :: sent(9), received(3), places(3), bounds(4), made, i, ierror

  call MPI_Init(ierror)
  sent = [(i, i = 1, 9)]
  do i = 1, 3
    call MPI_Address(sent(i + i / 3), places(i), ierror)
  end do
  call MPI_Type_struct(3, [1, 1, 1], places - places(1), [MPI_LB, MPI_INTEGER, MPI_UB], made, ierror)
  call MPI_Type_commit(made, ierror)
  call MPI_Sendrecv(sent, 3, made, 0, 0, received, 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF, &
                    MPI_STATUS_IGNORE, ierror)
  if (any(received /= [2, 5, 8])) stop 4

  ! Each result is one INTEGER, and leaves its neighbour alone.
  bounds = 99
  call MPI_Type_hvector(3, 1, -16, MPI_INTEGER, made, ierror)
  call MPI_Type_extent(made, bounds(3), ierror)
  call MPI_Type_ub(made, bounds(2), ierror)
  call MPI_Type_lb(made, bounds(1), ierror)
  if (any(bounds /= [-32, 4, 36, 99])) stop 5

  call MPI_Type_hindexed(2, [1, 2], [-8, 12], MPI_INTEGER, made, ierror)
  call MPI_Type_extent(made, i, ierror)
  if (i /= 28) stop 6
  call MPI_Type_hvector(3, 1, huge(i), MPI_INTEGER, made, ierror)
  call MPI_Type_extent(made, i, ierror)
  if (i /= MPI_UNDEFINED) stop 7

  call own_routines_win()
  call handle_errors()
  call MPI_Finalize(ierror)
end program
