! Each PE puts an array into its neighbour's memory, and then all sum what they have received.
program neighbours
  use shmem
  implicit none
  real(8), allocatable :: inbox(:)
  real(8), save :: part, total
  integer :: me, npes

  call shmem_init
  me = shmem_my_pe()
  npes = shmem_n_pes()

  allocate(inbox(4))
  if (shmemx_register(SHMEM_TEAM_WORLD, inbox) /= 0) error stop 'no registration'
  call shmem_put(inbox, [1d0, 2d0, 3d0, 4d0] * (me + 1), 4, mod(me + 1, npes))
  call shmem_barrier_all

  part = sum(inbox)
  if (shmem_sum_reduce(SHMEM_TEAM_WORLD, total, part, 1) /= 0) error stop 'no sum'
  if (nint(total) /= 5 * npes * (npes + 1)) error stop 'a wrong sum'
  if (me == 0) print '(A, I0)', 'The sum is ', nint(total)

  if (shmemx_unregister(SHMEM_TEAM_WORLD, inbox) /= 0) error stop 'still registered'
  call shmem_finalize
end program
