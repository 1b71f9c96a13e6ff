! Puts, gets and the collectives that only move data, for each way that a type reaches C.
#include "check.inc"
module transfers
use checks
implicit none
contains

subroutine move_integer1
#define ELEMENT integer(1)
#define OF(i) int(i, 1)
#include "transfers.inc"
end subroutine

subroutine move_integer4
#define ELEMENT integer
#define OF(i) (i)
#include "transfers.inc"
end subroutine

subroutine move_integer8
#define ELEMENT integer(8)
#define OF(i) ((i) * 2_8**33)
#include "transfers.inc"
end subroutine

subroutine move_real8
#define ELEMENT double precision
#define OF(i) ((i) / 3d0)
#include "transfers.inc"
end subroutine

subroutine move_complex4
#define ELEMENT complex
#define OF(i) cmplx(i, 1)
#include "transfers.inc"
end subroutine

subroutine move_complex8
#define ELEMENT complex(8)
#define OF(i) cmplx(1, i, 8)
#include "transfers.inc"
end subroutine

subroutine move_characters
#define ELEMENT character
#define OF(i) char(64 + (i))
#include "transfers.inc"
end subroutine

subroutine move_single_values
  integer(2), save :: short
  integer(8), save :: long
  real, save :: single
  real(c_long_double), save :: widest
  character, save :: letter
  call shmem_p(short, int(me, 2), right)
  call shmem_p(ctx, long, -me - 1, right)
  call shmem_float_p(single, me + 0.5, right)
  call shmem_p(widest, me + 0.25_c_long_double, right)
  call shmem_p(letter, char(65 + me), right)
  call shmem_quiet(ctx)
  call shmem_barrier_all
  CHECK(short == left .and. long == -left - 1 .and. single == left + 0.5)
  CHECK(widest == left + 0.25 .and. letter == char(65 + left))
  CHECK(shmem_g(short, right) == me)
  CHECK(shmem_ctx_ulong_g(ctx, long, right) == -me - 1)
  CHECK(shmem_g(ctx, single, right) == me + 0.5)
  CHECK(shmem_g(widest, right) == me + 0.25)
  CHECK(shmem_g(letter, right) == char(65 + me))
end subroutine

subroutine move_any_type
  type particle
    real :: x
    integer :: id
  end type
  type(particle), save, target :: there(3)
  type(particle), target :: here(3)
  character(len=5), save :: word
  integer, save :: ids(3), spread(16)
  integer, pointer :: view(:)
  integer :: cube(3, 3, 3), i

  here = [(particle(me, 10 * me + i), i = 1, 3)]
  call shmem_putmem(there, here, sizeof(here), right)
  call shmem_put(word, 'PE ' // char(65 + me) // '!', 5, right)
  call shmem_put(ids, here%id, 3, right)
  call shmem_barrier_all
  CHECK(all(there%x == left) .and. all(there%id == 10 * left + [1, 2, 3]))
  CHECK(word == 'PE ' // char(65 + left) // '!')
  CHECK(all(ids == there%id))

  here = particle(-1, 0)
  call shmem_get64(here, there(3), 1, right)
  CHECK(here(1)%id == 10 * me + 3 .and. here(2)%id == 0)
  call shmem_int32_get(dest=here(2:)%id, source=ids, pe=right, nelems=2)
  CHECK(all(here(2:)%id == 10 * me + [1, 2]) .and. all(here(2:)%x == -1))
  view => here%id
  call get_into_shape(view)
  CHECK(all(here%id == 10 * me + [1, 2, 3]) .and. all(here(2:)%x == -1))
  call shmem_barrier_all

  call put_from_size([(me + i, i = 1, 3)])
  call shmem_barrier_all
  CHECK(all(ids == left + [1, 2, 3]))

  cube = 0
  call shmem_get(cube(::2, 3:2:-1, 2:), ids, 3, right)
  call put_any_rank(cube(3:1:-2, 2:, 2:))
  call shmem_barrier_all
  CHECK(all([cube(:, :, 2)] == [0, 0, 0, me + 3, 0, 0, me + 1, 0, me + 2]) .and. count(cube /= 0) == 3)
  CHECK(all(spread(:8) == [0, left + 3, left + 2, left + 1, 0, 0, 0, 0]))

  spread(:8) = 100 * me + [(i, i = 0, 7)]
  call shmem_barrier_all
  OK(shmem_alltoalls(world, spread(9:), spread(:8), 2, 1, 1))
  CHECK(all(spread(9:8 + 2 * npes:2) == [(100 * i + me, i = 0, npes - 1)]))
contains
  subroutine get_into_shape(array)
    integer :: array(:)
    call shmem_get(array, ids, size(array), right)
  end subroutine

  subroutine put_any_rank(array)
    integer, intent(in) :: array(..)
    call shmem_put(spread, array, size(array), right)
  end subroutine

  subroutine put_from_size(array)
    integer, intent(in) :: array(*)
    call shmem_put(ids, array, 3, right)
  end subroutine
end subroutine

! None of these is TARGET, VOLATILE or ASYNCHRONOUS, yet no load may move up, nor any store down.
subroutine outlast_the_optimiser
  integer, save :: word, flag, number
  integer :: scalar, array(2), before, round
  integer, allocatable :: block(:)
  allocate(block(1))
  number = 100 + me
  do round = 1, 3
    word = 0
    before = word
    call shmem_barrier_all
    call shmem_p(word, round, right)
    call shmem_barrier_all
    CHECK(word - before == round)

    call shmem_get_nbi(array(2), number, 1, right)
    call shmem_get_nbi(block, number, 1, right)
    call shmem_atomic_fetch_nbi(scalar, number, right)
    call shmem_quiet
    CHECK(array(2) + block(1) + scalar == 3 * (100 + right))
    array = 0
    block = 0
    scalar = 0

    call shmem_barrier_all
    before = word
    call shmem_barrier_all
    call shmem_p(word, -round, right)
    call shmem_fence
    call shmem_atomic_set(flag, round, right)
    call shmem_wait_until(flag, SHMEM_CMP_EQ, round)
    CHECK(word + before == 0)
  end do
end subroutine

subroutine test_transfers
  call move_integer1
  call move_integer4
  call move_integer8
  call move_real8
  call move_complex4
  call move_complex8
  call move_characters
  call move_single_values
  call move_any_type
  call outlast_the_optimiser
end subroutine

end module
