! A put that a sync does not complete, unless there is an argument.
program race
  implicit none
  include 'shmem.fh'
  integer(8), save :: ghost(4)
  integer(8) :: edge
  integer :: shmem_my_pe

  call shmem_init()
  edge = 7
  if (shmem_my_pe() == 0) call shmem_put64(ghost(3), edge, 1, 1)
  if (command_argument_count() > 0) call shmem_quiet()
  call shmem_sync_all()
  if (shmem_my_pe() == 1) edge = ghost(3)
  call shmem_finalize()
  if (edge /= 7) stop 2
end program
