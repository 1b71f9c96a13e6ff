! The routines of shmemx.h.
#include "check.inc"
module extensions
use checks
implicit none
contains

subroutine test_own_queries
  character(len=SHMEM_MAX_NAME_LEN) :: name
  integer(8) :: value
  real(8) :: start
  start = shmemx_wtime()
  name = shmemx_counter_name(0)
  CHECK(len_trim(name) > 0 .and. index(name, c_null_char) == 0)
  CHECK(shmemx_counter_name(-1) == '')
  value = -1
  OK(shmemx_counter_read(name, value))
  CHECK(value >= 0)
  CHECK(shmemx_counter_read('no such counter', value) == 1)
  CHECK(shmemx_heap_size() <= shmemx_heap_limit())
  CHECK(shmemx_wtime() >= start .and. start > 0)
end subroutine

subroutine test_requests
  real(8), save :: terms(300, 2), sums(300, 2)
  complex(8), save :: z, from_root
  integer, save :: mine(4), gathered(4), turned(4)
  type(shmemx_req_h) :: requests(5)
  real(8) :: before
  integer :: i

  terms = me + 1
  z = cmplx(me, 1, 8)
  mine = 10 * me + [0, 1, 2, 3]
  sums = 1
  before = sums(7, 2)
  call shmem_barrier_all
  OK(shmemx_sum_reduce_nb(world, sums, terms, size(terms), requests(1)))
  OK(shmemx_broadcast_nb(world, from_root, z, 1, 1, requests(2)))
  OK(shmemx_fcollect_nb(world, gathered, mine, 1_8, requests(3)))
  OK(shmemx_int_alltoall_nb(world, turned, mine, 1, requests(4)))
  OK(shmemx_team_sync_nb(world, requests(5)))
  do while (shmemx_req_test(requests(5)) /= 0)
  end do
  do i = 4, 1, -1
    OK(shmemx_req_wait(requests(i)))
  end do
  CHECK(all(requests == SHMEMX_REQ_INVALID))
  CHECK(sums(7, 2) - before == npes * (npes + 1) / 2 - 1 .and. all(sums == sums(7, 2)))
  CHECK(from_root == (1, 1))
  CHECK(all(gathered(:npes) == [(10 * i, i = 0, npes - 1)]))
  CHECK(all(turned(:npes) == [(10 * i + me, i = 0, npes - 1)]))
end subroutine

subroutine test_team_memory
  type(shmem_team_t) :: others, x, y, z
  type(c_ptr) :: block
  integer, pointer :: words(:)
  integer :: rank

  ! All but PE 0, in reverse.
  OK(shmemx_team_split_color(world, merge(SHMEMX_COLOR_UNDEFINED, 7, me == 0), -me, others))
  CHECK((others == SHMEM_TEAM_INVALID) .eqv. (me == 0))
  if (me /= 0) then
    rank = shmem_team_my_pe(others)
    CHECK(rank == npes - 1 - me)
    block = shmemx_team_malloc(others, 16)
    call c_f_pointer(block, words, [4])
    call shmem_p(words(me + 1), me, 1)
    call shmem_quiet
    OK(shmem_team_sync(others))
    CHECK(shmem_g(words(npes), 1) == npes - 1)
    call shmemx_team_free(others, block)
    call shmem_team_destroy(others)
  end if

  OK(shmemx_team_split_3d(world, 1, 1, npes, x, y, z))
  CHECK(shmem_team_n_pes(y) == 1)
  CHECK(shmem_team_my_pe(z) == me)
end subroutine

subroutine test_registration
  type cell
    real(8) :: mass
    integer :: owner
  end type
  real, allocatable :: field(:, :)
  type(cell), allocatable, target :: cells(:)
  real :: before

  allocate(field(0:9, 3), cells(5))
  field = 0
  OK(shmemx_register(world, field))
  before = field(9, 3)
  call shmem_barrier_all
  call shmem_p(field(9, 3), me + 1.0, right)
  call shmem_barrier_all
  CHECK(field(9, 3) - before == left + 1)
  OK(shmemx_unregister(world, field))
  CHECK(shmem_addr_accessible(field, right) == 0)

  OK(shmemx_register(world, field(:, 2:), 80))
  CHECK(shmem_addr_accessible(field(0, 2), right) == 1)
  CHECK(shmem_addr_accessible(field(9, 1), right) == 0)
  OK(shmemx_unregister(world, field(0, 2)))

  OK(shmemx_register(world, c_loc(cells), sizeof(cells)))
  call shmem_putmem(cells(5), cell(0.5, me), sizeof(cells(5)), right)
  call shmem_barrier_all
  CHECK(cells(5)%owner == left)
  OK(shmemx_unregister(world, cells))
end subroutine

! Each PE sends me + 1 integers to every PE.
subroutine test_uneven_exchange
  integer, save :: sent(4), received(16)
  integer(c_long), save :: psync(SHMEM_ALLTOALL_SYNC_SIZE) = SHMEM_SYNC_VALUE
  integer(c_size_t), dimension(npes) :: offsets, sizes, places, got
  integer(c_size_t) :: total
  integer :: i, j

  sent = me
  offsets = 0
  sizes = 4 * (me + 1)
  call shmemx_team_alltoallv_packed(received, 64, total, sent, offsets, sizes, world)
  CHECK(total == 2 * npes * (npes + 1))
  CHECK(all(received(:total / 4) == [((i, j = 0, i), i = 0, npes - 1)]))

  places = [(16 * i, i = 0, npes - 1)]
  received = -1
  call shmemx_alltoallv(received, places, got, sent, offsets, sizes, 0, 0, npes, psync)
  CHECK(all(got == [(4 * i, i = 1, npes)]))
  CHECK(all(received(:4 * npes) == [((merge(i, -1, j <= i), j = 0, 3), i = 0, npes - 1)]))
end subroutine

subroutine test_extensions
  call test_own_queries
  call test_requests
  call test_team_memory
  call test_registration
  call test_uneven_exchange
end subroutine

end module
