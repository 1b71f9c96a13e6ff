! SHPALLOC, SHPCLMOVE and SHPDEALLC, in a heap of 1 MiB.
module heap
  use harness
  implicit none
  integer, parameter :: words = 1000, heap_words = 2**18
contains

  subroutine test_heap
    call test_blocks
    call test_errors
  end subroutine

  subroutine test_blocks
    integer :: first(words), second(words), code, i
    pointer (first_address, first), (second_address, second)
    integer(8) :: old_address

    call shpalloc(first_address, words, code, 1)
    call expect(code == 0, 'shpalloc')
    call shpalloc(second_address, words, code, 1)
    second = 77
    call shmem_integer_put(first, [(i + me, i = 1, words)], words, next)
    call shmem_barrier_all
    call expect(all(first == [(i + previous, i = 1, words)]) .and. all(second == 77), 'two blocks')

    old_address = first_address
    call shpclmove(first_address, 4 * words, code, 1)
    call expect(code == 1 .and. first_address /= old_address, 'shpclmove, moving')
    old_address = first_address
    call shpclmove(first_address, 8 * words, code, 1)
    call expect(code == 0 .and. first_address == old_address, 'shpclmove, extending')
    call shpclmove(first_address, words, code, 1)
    call expect(code == 0 .and. first_address == old_address, 'shpclmove, shrinking')
    call shmem_integer_get(second, first, words, next)
    call expect(all(second == [(i + me, i = 1, words)]), 'what shpclmove kept')

    code = 1
    call shpdeallc(first_address, code, 1)
    call expect(code == 0, 'shpdeallc')
    call shpdeallc(second_address, code, 1)
    call shpalloc(first_address, heap_words, code, 0)
    call expect(code == 0, 'the whole heap, after shpdeallc')
    call shpdeallc(first_address, code, 1)
  end subroutine

  subroutine test_errors
    integer :: block(words), code, i
    pointer (address, block)
    integer, parameter :: lengths(4) = [0, -1, heap_words + 1, huge(0)], codes(4) = [-1, -1, -2, -2]
    integer(8) :: old_address

    call shpalloc(address, words, code, 0)
    old_address = address
    do i = 1, size(lengths)
      call shpalloc(address, lengths(i), code, 0)
      call expect(code == codes(i) .and. address == old_address, 'shpalloc, with a bad length')
      call shpclmove(address, lengths(i), code, 0)
      call expect(code == codes(i) .and. address == old_address, 'shpclmove, with a bad length')
    end do
    call expect_refused(loc(dest), -3, 'a block outside the heap')
    call expect_refused(0_8, -3, 'a null pointer')
    call expect_refused(loc(block(2)), -5, 'the middle of a block')
    call shpdeallc(address, code, 0)
    call expect(code == 0, 'shpdeallc, after errors')
    call expect_refused(address, -4, 'a free block')
  end subroutine

  subroutine expect_refused(address, expected, what)
    integer(8), value :: address
    integer, intent(in) :: expected
    character(*), intent(in) :: what
    integer :: code
    call shpclmove(address, words, code, 0)
    call expect(code == expected, 'shpclmove of ' // what)
    call shpdeallc(address, code, 0)
    call expect(code == expected, 'shpdeallc of ' // what)
  end subroutine
end module
