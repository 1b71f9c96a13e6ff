! What the tests of the Fortran routines share. They run on any number of PEs and any transport.
module harness
  implicit none
  include 'shmem.fh'

  integer :: me, pes, next, previous

  ! Symmetric buffers for any type. Tests that compare all of dest also find an overrun.
  integer, parameter :: room = 1024
  integer(1), parameter :: untouched = -1
  integer(1) :: source(room), dest(room)
  real(16) :: alignment
  common /buffers/ alignment, source, dest

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print '("PE ", I0, " of ", I0, " failed: ", A)', me, pes, what
    stop 3
  end subroutine

  ! Long enough for a PE that should wait for this one, and does not, to get ahead.
  subroutine dawdle
    integer(8) :: first, now, rate
    call system_clock(first, rate)
    now = first
    do while (now - first < rate / 200)
      call system_clock(now)
    end do
  end subroutine

  ! What a PE's source holds after reset_buffers.
  function pattern(pe)
    integer, intent(in) :: pe
    integer(1) :: pattern(room)
    integer :: i
    pattern = [(int(mod(7 * i + 31 * pe, 127), 1), i = 1, room)]
  end function

  subroutine reset_buffers
    call shmem_barrier_all
    source = pattern(me)
    dest = untouched
    call shmem_barrier_all
  end subroutine

  subroutine expect_dest(bytes, what)
    integer(1), intent(in) :: bytes(:)
    character(*), intent(in) :: what
    call expect(all(dest(:size(bytes)) == bytes), what)
    call expect(all(dest(size(bytes) + 1:) == untouched), what // ', behind the data')
  end subroutine

  ! `count` elements of a PE's source, from element `first`, as a strided copy lays them out.
  function elements(pe, bytes, first, count, dst, sst) result(copy)
    integer, intent(in) :: pe, bytes, first, count, dst, sst
    integer(1) :: copy(bytes * count * dst), whole(room)
    integer :: i, from
    whole = pattern(pe)
    copy = untouched
    do i = 0, count - 1
      from = (first + i) * sst * bytes
      copy(i * dst * bytes + 1:(i * dst + 1) * bytes) = whole(from + 1:from + bytes)
    end do
  end function
end module
