! Atomics, waits and locks. The words are module data, and the second of each must stay as it is.
module atomics
  use harness
  implicit none
  integer(8), parameter :: high = 2_8**40
  integer(4) :: int4(2) = [0, 77]
  integer(8) :: int8(2) = [0, 77]
  real(4) :: real4(2) = [0, 77]
  real(8) :: real8(2) = [0, 77]
  integer :: lock(2) = [0, 77]

  integer(4), external :: shmem_int4_fetch, shmem_int4_swap, shmem_int4_cswap
  integer(4), external :: shmem_int4_finc, shmem_int4_fadd
  integer(8), external :: shmem_int8_fetch, shmem_int8_swap, shmem_int8_cswap
  integer(8), external :: shmem_int8_finc, shmem_int8_fadd
  real(4), external :: shmem_real4_fetch, shmem_real4_swap
  real(8), external :: shmem_real8_fetch, shmem_real8_swap
  integer, external :: shmem_swap, shmem_cswap, shmem_finc, shmem_fadd, shmem_test_lock
contains

  subroutine test_atomics
    call test_writes
    call test_arithmetic
    call test_default_integers
    call test_waits
    call test_comparisons
    call test_locks
    call expect(int4(2) == 77 .and. int8(2) == 77 .and. real4(2) == 77 .and. real8(2) == 77 &
                .and. lock(2) == 77, 'the neighbours of the words')
  end subroutine

  subroutine test_writes
    call shmem_int4_set(int4, -me - 1, next)
    call shmem_int8_set(int8, high + me, next)
    call shmem_real4_set(real4, me + 0.5, next)
    call shmem_real8_set(real8, me + 0.1d0, next)
    call shmem_barrier_all
    call expect(int4(1) == -previous - 1, 'shmem_int4_set')
    call expect(int8(1) == high + previous, 'shmem_int8_set')
    call expect(real4(1) == previous + 0.5, 'shmem_real4_set')
    call expect(real8(1) == previous + 0.1d0, 'shmem_real8_set')
    call shmem_barrier_all

    call expect(shmem_int4_swap(int4, 5, next) == -me - 1, 'shmem_int4_swap')
    call expect(shmem_int8_swap(int8, -high, next) == high + me, 'shmem_int8_swap')
    call expect(shmem_real4_swap(real4, -2.5, next) == me + 0.5, 'shmem_real4_swap')
    call expect(shmem_real8_swap(real8, 1d300, next) == me + 0.1d0, 'shmem_real8_swap')
    call expect(shmem_swap(int4, 6, next) == 5, 'shmem_swap')
    call expect(shmem_int4_fetch(int4, next) == 6, 'shmem_int4_fetch')
    call expect(shmem_int8_fetch(int8, next) == -high, 'shmem_int8_fetch')
    call expect(shmem_real4_fetch(real4, next) == -2.5, 'shmem_real4_fetch')
    call expect(shmem_real8_fetch(real8, next) == 1d300, 'shmem_real8_fetch')

    call expect(shmem_int4_cswap(int4, 5, 8, next) == 6, 'shmem_int4_cswap, unequal')
    call expect(shmem_int4_cswap(int4, 6, 9, next) == 6, 'shmem_int4_cswap, equal')
    call expect(shmem_int8_cswap(int8, 0_8, 8_8, next) == -high, 'shmem_int8_cswap, unequal')
    call expect(shmem_int8_cswap(int8, -high, high, next) == -high, 'shmem_int8_cswap, equal')
    call shmem_barrier_all
    call expect(int4(1) == 9 .and. int8(1) == high, 'what cswap wrote')
  end subroutine

  subroutine set_integers(small, large)
    integer(4), intent(in) :: small
    integer(8), intent(in) :: large
    call shmem_barrier_all
    int4(1) = small
    int8(1) = large
    call shmem_barrier_all
  end subroutine

  ! The first step of each carries out of the low 32 bits.
  subroutine test_arithmetic
    call set_integers(-1, high - 1)
    call expect(shmem_int4_finc(int4, next) == -1, 'shmem_int4_finc')
    call expect(shmem_int8_finc(int8, next) == high - 1, 'shmem_int8_finc')
    call expect(shmem_int4_fadd(int4, -7, next) == 0, 'shmem_int4_fadd')
    call expect(shmem_int8_fadd(int8, high, next) == high, 'shmem_int8_fadd')
    call shmem_barrier_all
    call expect(int4(1) == -7 .and. int8(1) == 2 * high, 'what fadd wrote')

    call set_integers(-1, high - 1)
    call shmem_int4_inc(int4, 0)
    call shmem_int8_inc(int8, 0)
    call shmem_int4_add(int4, 100, 0)
    call shmem_int8_add(int8, high, 0)
    call shmem_barrier_all
    call expect(shmem_int4_fetch(int4, 0) == 101 * pes - 1, 'shmem_int4_inc and add')
    call expect(shmem_int8_fetch(int8, 0) == (high + 1) * pes + high - 1, 'shmem_int8_inc and add')
  end subroutine

  subroutine test_default_integers
    call set_integers(-1, 0_8)
    call expect(shmem_finc(int4, next) == -1, 'shmem_finc')
    call expect(shmem_fadd(int4, -7, next) == 0, 'shmem_fadd')
    call expect(shmem_cswap(int4, 7, 1, next) == -7, 'shmem_cswap, unequal')
    call expect(shmem_cswap(int4, -7, -1, next) == -7, 'shmem_cswap, equal')
    call shmem_inc(int4, next)
    call shmem_add(int4, 100, next)
    call shmem_barrier_all
    call expect(int4(1) == 100, 'shmem_inc and shmem_add')
  end subroutine

  ! Sends data and then both flags, late on PE 0, for the next PE to wait for.
  subroutine send_flags
    call set_integers(0, 0_8)
    call reset_buffers
    if (me == 0) call dawdle
    call shmem_putmem(dest, source, room, next)
    call shmem_fence
    call shmem_int4_set(int4, 1, next)
    call shmem_int8_set(int8, high, next)
  end subroutine

  subroutine test_waits
    call send_flags
    call shmem_wait(int4, 0)
    call expect_dest(pattern(previous), 'shmem_wait')
    call send_flags
    call shmem_int4_wait(int4, 0)
    call expect_dest(pattern(previous), 'shmem_int4_wait')
    call send_flags
    call shmem_int8_wait(int8, 0_8)
    call expect_dest(pattern(previous), 'shmem_int8_wait')
    call send_flags
    call shmem_wait_until(int4, SHMEM_CMP_EQ, 1)
    call expect_dest(pattern(previous), 'shmem_wait_until')
    call send_flags
    call shmem_int8_wait_until(int8, SHMEM_CMP_GE, high)
    call expect_dest(pattern(previous), 'shmem_int8_wait_until')
  end subroutine

  ! Each word starts as near to its bound as fails the comparison, and is then moved by one.
  subroutine test_comparisons
    integer, parameter :: cmp(6) = [SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_GT, SHMEM_CMP_GE, &
                                    SHMEM_CMP_LT, SHMEM_CMP_LE]
    integer, parameter :: fails(6) = [1, 0, 0, -1, 0, 1], holds(6) = [0, 1, 1, 0, -1, 0]
    integer :: i
    do i = 1, size(cmp)
      call set_integers(fails(i), 0_8)
      if (me == 0) call dawdle
      call shmem_int4_set(int4, holds(i), next)
      call shmem_int4_wait_until(int4, cmp(i), 0)
      call expect(int4(1) == holds(i), 'shmem_int4_wait_until')
    end do
  end subroutine

  subroutine test_locks
    integer :: round, total
    call set_integers(0, 0_8)
    do round = 1, 20
      call shmem_set_lock(lock)
      call shmem_integer_get(total, int4, 1, 0)
      call shmem_integer_put(int4, total + 1, 1, 0)
      call shmem_clear_lock(lock)
    end do
    call shmem_barrier_all
    call expect(shmem_int4_fetch(int4, 0) == 20 * pes, 'shmem_set_lock')

    if (me == 0) call expect(shmem_test_lock(lock) == 0, 'shmem_test_lock, free')
    call shmem_barrier_all
    if (me /= 0) call expect(shmem_test_lock(lock) == 1, 'shmem_test_lock, held')
    call shmem_barrier_all
    if (me == 0) call shmem_clear_lock(lock)
  end subroutine
end module
