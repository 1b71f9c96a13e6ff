! Collectives, on all PEs and then on the even and the odd ones at the same time.
#define NAMED(test, routine) block; external routine; call test(routine, "routine"); end block
#define SIZED(test, routine, bytes) \
  block; external routine; call test(routine, "routine", bytes); end block
module collectives
  use harness
  implicit none
  integer, parameter :: nelems = 3, nreduce = 7, guard = 77
  integer :: start, log_stride, members, rank

  ! The first guard leaves psync with no more than the alignment of an INTEGER.
  integer :: before, psync(SHMEM_SYNC_SIZE), after
  real(16) :: pwrk(2 * SHMEM_REDUCE_MIN_WRKDATA_SIZE)
  common /work/ pwrk, before, psync, after
contains

  subroutine test_collectives
    before = guard
    after = guard
    psync = SHMEM_SYNC_VALUE
    do log_stride = 0, 1
      start = mod(me, 2**log_stride)
      members = (pes - 1 - start) / 2**log_stride + 1
      rank = me / 2**log_stride
      call test_active_set
      call shmem_barrier_all
      call expect(all(psync == SHMEM_SYNC_VALUE) .and. all([before, after] == guard), 'pSync')
    end do
  end subroutine

  subroutine test_active_set
    NAMED(meeting, shmem_barrier)
    NAMED(meeting, shmem_sync)
    SIZED(broadcast, shmem_broadcast4, 4)
    SIZED(broadcast, shmem_broadcast8, 8)
    SIZED(broadcast, shmem_broadcast32, 4)
    SIZED(broadcast, shmem_broadcast64, 8)
    SIZED(collect, shmem_collect4, 4)
    SIZED(collect, shmem_collect8, 8)
    SIZED(collect, shmem_collect32, 4)
    SIZED(collect, shmem_collect64, 8)
    SIZED(fcollect, shmem_fcollect4, 4)
    SIZED(fcollect, shmem_fcollect8, 8)
    SIZED(fcollect, shmem_fcollect32, 4)
    SIZED(fcollect, shmem_fcollect64, 8)
    SIZED(alltoall, shmem_alltoall32, 4)
    SIZED(alltoall, shmem_alltoall64, 8)
    SIZED(alltoalls, shmem_alltoalls32, 4)
    SIZED(alltoalls, shmem_alltoalls64, 8)
    NAMED(alltoallv, shmem_alltoallv)
    NAMED(alltoallv, shmemx_alltoallv)
    NAMED(alltoallv, shmem_alltoallv_packed)
    NAMED(alltoallv, shmemx_alltoallv_packed)
    NAMED(reduction, shmem_int2_sum_to_all)
    NAMED(reduction, shmem_int2_prod_to_all)
    NAMED(reduction, shmem_int2_min_to_all)
    NAMED(reduction, shmem_int2_max_to_all)
    NAMED(reduction, shmem_int2_and_to_all)
    NAMED(reduction, shmem_int2_or_to_all)
    NAMED(reduction, shmem_int2_xor_to_all)
    NAMED(reduction, shmem_int4_sum_to_all)
    NAMED(reduction, shmem_int8_sum_to_all)
    NAMED(reduction, shmem_real4_sum_to_all)
    NAMED(reduction, shmem_real8_sum_to_all)
    NAMED(reduction, shmem_real16_sum_to_all)
    NAMED(reduction, shmem_comp4_sum_to_all)
    NAMED(reduction, shmem_comp8_sum_to_all)
    NAMED(reduction, shmem_int4_prod_to_all)
    NAMED(reduction, shmem_int8_prod_to_all)
    NAMED(reduction, shmem_real4_prod_to_all)
    NAMED(reduction, shmem_real8_prod_to_all)
    NAMED(reduction, shmem_real16_prod_to_all)
    NAMED(reduction, shmem_comp4_prod_to_all)
    NAMED(reduction, shmem_comp8_prod_to_all)
    NAMED(reduction, shmem_int4_min_to_all)
    NAMED(reduction, shmem_int8_min_to_all)
    NAMED(reduction, shmem_real4_min_to_all)
    NAMED(reduction, shmem_real8_min_to_all)
    NAMED(reduction, shmem_real16_min_to_all)
    NAMED(reduction, shmem_int4_max_to_all)
    NAMED(reduction, shmem_int8_max_to_all)
    NAMED(reduction, shmem_real4_max_to_all)
    NAMED(reduction, shmem_real8_max_to_all)
    NAMED(reduction, shmem_real16_max_to_all)
    NAMED(reduction, shmem_int4_and_to_all)
    NAMED(reduction, shmem_int8_and_to_all)
    NAMED(reduction, shmem_int4_or_to_all)
    NAMED(reduction, shmem_int8_or_to_all)
    NAMED(reduction, shmem_int4_xor_to_all)
    NAMED(reduction, shmem_int8_xor_to_all)
  end subroutine

  integer function member(number)
    integer, intent(in) :: number
    member = start + number * 2**log_stride
  end function

  subroutine meeting(routine, name)
    external :: routine
    character(*), intent(in) :: name
    call reset_buffers
    if (rank == 0) call dawdle
    call shmem_putmem(dest, source, 1, member(mod(rank + 1, members)))
    if (name == 'shmem_sync') call shmem_quiet
    call routine(start, log_stride, members, psync)
    call expect_dest(elements(member(modulo(rank - 1, members)), 1, 0, 1, 1, 1), name)
  end subroutine

  subroutine broadcast(routine, name, bytes)
    external :: routine
    character(*), intent(in) :: name
    integer, intent(in) :: bytes
    integer :: root
    root = members - 1
    call reset_buffers
    call routine(dest, source, nelems, root, start, log_stride, members, psync)
    call expect_dest(elements(member(root), bytes, 0, merge(0, nelems, rank == root), 1, 1), name)
  end subroutine

  subroutine collect(routine, name, bytes)
    external :: routine
    character(*), intent(in) :: name
    integer, intent(in) :: bytes
    integer :: i
    call reset_buffers
    call routine(dest, source, rank + 1, start, log_stride, members, psync)
    call expect_dest([(elements(member(i), bytes, 0, i + 1, 1, 1), i = 0, members - 1)], name)
  end subroutine

  subroutine fcollect(routine, name, bytes)
    external :: routine
    character(*), intent(in) :: name
    integer, intent(in) :: bytes
    integer :: i
    call reset_buffers
    call routine(dest, source, nelems, start, log_stride, members, psync)
    call expect_dest([(elements(member(i), bytes, 0, nelems, 1, 1), i = 0, members - 1)], name)
  end subroutine

  subroutine alltoall(routine, name, bytes)
    external :: routine
    character(*), intent(in) :: name
    integer, intent(in) :: bytes
    call reset_buffers
    call routine(dest, source, nelems, start, log_stride, members, psync)
    call expect_exchange(name, bytes, 1, 1)
  end subroutine

  subroutine alltoalls(routine, name, bytes)
    external :: routine
    character(*), intent(in) :: name
    integer, intent(in) :: bytes
    call reset_buffers
    call routine(dest, source, 2, 3, nelems, start, log_stride, members, psync)
    call expect_exchange(name, bytes, 2, 3)
  end subroutine

  ! Each member sends its rank plus one bytes to every member, from the offset of that one's rank.
  subroutine alltoallv(routine, name)
    external :: routine
    character(*), intent(in) :: name
    integer(8), dimension(members) :: t_offsets, t_sizes, s_offsets, s_sizes
    integer(8) :: t_size
    integer :: i
    call reset_buffers
    s_offsets = [(i, i = 0, members - 1)]
    s_sizes = rank + 1
    if (index(name, '_packed') > 0) then
      ! Read as a default INTEGER, this length would be 0.
      call routine(dest, 2_8**32, t_size, source, s_offsets, s_sizes, &
                   start, log_stride, members, psync)
      call expect(t_size == members * (members + 1) / 2, name // ', t_size')
    else
      t_offsets = s_offsets * (s_offsets + 1) / 2
      call routine(dest, t_offsets, t_sizes, source, s_offsets, s_sizes, &
                   start, log_stride, members, psync)
      call expect(all(t_sizes == s_offsets + 1), name // ', t_sizes')
    end if
    call expect_dest([(elements(member(i), 1, rank, i + 1, 1, 1), i = 0, members - 1)], name)
  end subroutine

  subroutine expect_exchange(name, bytes, dst, sst)
    character(*), intent(in) :: name
    integer, intent(in) :: bytes, dst, sst
    integer :: i
    call expect_dest([(elements(member(i), bytes, rank * nelems, nelems, dst, sst), &
                       i = 0, members - 1)], name)
  end subroutine

  ! The routine's name tells the type and the operation.
  subroutine reduction(routine, name)
    external :: routine
    character(*), intent(in) :: name
    complex(8) :: expected(nreduce)
    integer :: i
    call reset_buffers
    associate (own => stored(terms(me, name), name))
      source(:size(own)) = own
    end associate
    call routine(dest, source, nreduce, start, log_stride, members, pwrk, psync)
    expected = terms(member(0), name)
    do i = 1, members - 1
      expected = combined(expected, terms(member(i), name), name)
    end do
    call expect_dest(stored(expected, name), name)
  end subroutine

  ! Small whole numbers of both signs, so that no result is rounded. Only the first PE of a set has
  ! imaginary parts, so that no product has a zero, whose sign would depend on the order.
  function terms(pe, name)
    integer, intent(in) :: pe
    character(*), intent(in) :: name
    complex(8) :: terms(nreduce)
    integer :: i
    terms = [((-1)**(pe / 2 + i) * (1 + mod(3 * pe + i, 5)), i = 1, nreduce)]
    if (index(name, '_comp') > 0 .and. pe == start) terms = terms + (0, 2)
  end function

  elemental complex(8) function combined(left, right, name)
    complex(8), intent(in) :: left, right
    character(*), intent(in) :: name
    if (index(name, '_sum_') > 0) combined = left + right
    if (index(name, '_prod_') > 0) combined = left * right
    if (index(name, '_min_') > 0) combined = min(int(left), int(right))
    if (index(name, '_max_') > 0) combined = max(int(left), int(right))
    if (index(name, '_and_') > 0) combined = iand(int(left), int(right))
    if (index(name, '_or_') > 0) combined = ior(int(left), int(right))
    if (index(name, '_xor_') > 0) combined = ieor(int(left), int(right))
  end function

  function stored(values, name)
    complex(8), intent(in) :: values(:)
    character(*), intent(in) :: name
    integer(1), allocatable :: stored(:)
    if (index(name, '_int2_') > 0) stored = transfer(int(values, 2), source)
    if (index(name, '_int4_') > 0) stored = transfer(int(values, 4), source)
    if (index(name, '_int8_') > 0) stored = transfer(int(values, 8), source)
    if (index(name, '_real4_') > 0) stored = transfer(real(values, 4), source)
    if (index(name, '_real8_') > 0) stored = transfer(real(values, 8), source)
    if (index(name, '_real16_') > 0) stored = transfer(real(values, 16), source)
    if (index(name, '_comp4_') > 0) stored = transfer(cmplx(values, kind=4), source)
    if (index(name, '_comp8_') > 0) stored = transfer(values, source)
  end function
end module
