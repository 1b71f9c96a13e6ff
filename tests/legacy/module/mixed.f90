! One executable, and one file, with the module, the include file and MPI's module.
subroutine old_part(right)
  include 'shmem.fh'
  integer right, shmem_my_pe
  integer(8) old
  common /words/ old
  call shmem_put(old, int(shmem_my_pe() + 10, 8), 1, right)
  call shmem_barrier_all
end subroutine

program mixed
  use mpi_f08
  use shmem
  implicit none
  integer(8) :: old
  common /words/ old
  integer, save :: new
  integer :: me, total
  type(MPI_Comm) :: comm
  type(shmem_team_t) :: team

  call MPI_Init
  call shmem_init
  me = shmem_my_pe()
  call shmem_put(new, me + 20, 1, 1 - me)
  call shmem_barrier_all
  call old_part(1 - me)
  if (shmemx_team_to_comm(SHMEM_TEAM_WORLD, comm%MPI_VAL) /= MPI_SUCCESS) error stop 1
  if (shmemx_comm_to_team(comm%MPI_VAL, team) /= MPI_SUCCESS) error stop 2
  if (comm == MPI_COMM_WORLD .or. team == SHMEM_TEAM_WORLD) error stop 3
  call MPI_Allreduce(new, total, 1, MPI_INTEGER, MPI_SUM, comm)
  print '(4(I0, :, " "))', shmem_team_my_pe(team), old, new, total
  call shmem_finalize
  call MPI_Finalize
end program
