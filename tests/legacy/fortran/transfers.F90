! Puts and gets. The number after each pair is the size of its elements.
#define PAIR(test, put, get, bytes) \
  block; external put, get; call test(put, "put", get, "get", bytes); end block
module transfers
  use harness
  implicit none
  integer, parameter :: nelems = 5
contains

  subroutine test_transfers
    PAIR(contiguous, shmem_character_put, shmem_character_get, 1)
    PAIR(contiguous, shmem_complex_put, shmem_complex_get, 8)
    PAIR(contiguous, shmem_double_put, shmem_double_get, 8)
    PAIR(contiguous, shmem_integer_put, shmem_integer_get, 4)
    PAIR(contiguous, shmem_logical_put, shmem_logical_get, 4)
    PAIR(contiguous, shmem_real_put, shmem_real_get, 4)
    PAIR(contiguous, shmem_put4, shmem_get4, 4)
    PAIR(contiguous, shmem_put8, shmem_get8, 8)
    PAIR(contiguous, shmem_put32, shmem_get32, 4)
    PAIR(contiguous, shmem_put64, shmem_get64, 8)
    PAIR(contiguous, shmem_put128, shmem_get128, 16)
    PAIR(contiguous, shmem_putmem, shmem_getmem, 1)
    PAIR(contiguous, shmem_put, shmem_get, 8)

    PAIR(contiguous, shmem_character_put_nbi, shmem_character_get_nbi, 1)
    PAIR(contiguous, shmem_complex_put_nbi, shmem_complex_get_nbi, 8)
    PAIR(contiguous, shmem_double_put_nbi, shmem_double_get_nbi, 8)
    PAIR(contiguous, shmem_integer_put_nbi, shmem_integer_get_nbi, 4)
    PAIR(contiguous, shmem_logical_put_nbi, shmem_logical_get_nbi, 4)
    PAIR(contiguous, shmem_real_put_nbi, shmem_real_get_nbi, 4)
    PAIR(contiguous, shmem_put4_nbi, shmem_get4_nbi, 4)
    PAIR(contiguous, shmem_put8_nbi, shmem_get8_nbi, 8)
    PAIR(contiguous, shmem_put32_nbi, shmem_get32_nbi, 4)
    PAIR(contiguous, shmem_put64_nbi, shmem_get64_nbi, 8)
    PAIR(contiguous, shmem_put128_nbi, shmem_get128_nbi, 16)
    PAIR(contiguous, shmem_putmem_nbi, shmem_getmem_nbi, 1)

    PAIR(strided, shmem_complex_iput, shmem_complex_iget, 8)
    PAIR(strided, shmem_double_iput, shmem_double_iget, 8)
    PAIR(strided, shmem_integer_iput, shmem_integer_iget, 4)
    PAIR(strided, shmem_logical_iput, shmem_logical_iget, 4)
    PAIR(strided, shmem_real_iput, shmem_real_iget, 4)
    PAIR(strided, shmem_iput4, shmem_iget4, 4)
    PAIR(strided, shmem_iput8, shmem_iget8, 8)
    PAIR(strided, shmem_iput32, shmem_iget32, 4)
    PAIR(strided, shmem_iput64, shmem_iget64, 8)
    PAIR(strided, shmem_iput128, shmem_iget128, 16)

    call test_character_arguments
  end subroutine

  subroutine contiguous(put, put_name, get, get_name, bytes)
    external :: put, get
    character(*), intent(in) :: put_name, get_name
    integer, intent(in) :: bytes
    call reset_buffers
    call put(dest, source, nelems, next)
    call shmem_barrier_all
    call expect_dest(elements(previous, bytes, 0, nelems, 1, 1), put_name)
    call reset_buffers
    call get(dest, source, nelems, next)
    if (index(get_name, '_nbi') > 0) call shmem_quiet
    call expect_dest(elements(next, bytes, 0, nelems, 1, 1), get_name)
  end subroutine

  subroutine strided(put, put_name, get, get_name, bytes)
    external :: put, get
    character(*), intent(in) :: put_name, get_name
    integer, intent(in) :: bytes
    call reset_buffers
    call put(dest, source, 2, 3, nelems, next)
    call shmem_barrier_all
    call expect_dest(elements(previous, bytes, 0, nelems, 2, 3), put_name)
    call reset_buffers
    call get(dest, source, 3, 2, nelems, next)
    call expect_dest(elements(next, bytes, 0, nelems, 3, 2), get_name)
  end subroutine

  ! These come with hidden lengths, which must not be taken for nelems.
  subroutine test_character_arguments
    character(8), save :: text = '........'
    character(6) :: fetched
    fetched = '------'
    call shmem_character_put(text, 'abcdef', 3, next)
    call shmem_barrier_all
    call shmem_character_get(fetched, text, 4, next)
    call expect(text == 'abc.....' .and. fetched == 'abc.--', 'CHARACTER arguments')
  end subroutine
end module
