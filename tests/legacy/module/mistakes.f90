! Makes the mistake that its argument names, which no compiler can see.
program mistakes
  use shmem
  implicit none
  type pair
    integer :: x, y
  end type
  integer, save :: grid(4, 4), sums(4)
  type(pair) :: pairs(4)
  integer :: local(8), code
  integer, allocatable :: private(:)
  character(len=20) :: mistake

  call get_command_argument(1, mistake)
  call shmem_init
  select case (mistake)
  case ('row')
    call shmem_put(grid(1, :), local, 4, 0)
  case ('reduced row')
    code = shmem_sum_reduce(SHMEM_TEAM_WORLD, sums, grid(1, :), 4)
  case ('strided nbi')
    call shmem_get_nbi(local(::2), grid, 4, 0)
  case ('component nbi')
    call shmem_get_nbi(pairs%y, grid, 4, 0)
  case ('short copy')
    call shmem_get(local(::2), grid, 5, 0)
  case ('long stride')
    call shmem_iput(grid, local, 1, 4, 3, 0)
  case ('negative')
    call shmem_put(grid, local, -1, 0)
  case ('unallocated')
    call shmem_get(private, grid, 1, 0)
  case ('expression')
    code = shmem_sum_reduce(SHMEM_TEAM_WORLD, sums, grid(:, 1) + 1, 4)
  case ('race')
    call shmem_p(sums(1), 1, 1 - shmem_my_pe())
    print *, sums(1) + 1
  case ('pointer')
    call shmem_putmem(grid, shmem_malloc(4), 4, 0)
  end select
  call shmem_finalize
end program
