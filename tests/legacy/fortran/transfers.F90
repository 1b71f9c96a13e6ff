! Puts and gets. The number after each pair is the size of its elements.
#define PAIR(test, put, get, bytes) \
  block; external put, get; call test(put, "put", get, "get", bytes); end block
module transfers
  use harness
  implicit none
  integer, parameter :: nelems = 5
  integer(8) :: flag = 0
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

    PAIR(contiguous, shmem_character_put_nb, shmem_character_get_nb, 1)
    PAIR(contiguous, shmem_complex_put_nb, shmem_complex_get_nb, 8)
    PAIR(contiguous, shmem_double_put_nb, shmem_double_get_nb, 8)
    PAIR(contiguous, shmem_integer_put_nb, shmem_integer_get_nb, 4)
    PAIR(contiguous, shmem_logical_put_nb, shmem_logical_get_nb, 4)
    PAIR(contiguous, shmem_real_put_nb, shmem_real_get_nb, 4)
    PAIR(contiguous, shmem_put4_nb, shmem_get4_nb, 4)
    PAIR(contiguous, shmem_put8_nb, shmem_get8_nb, 8)
    PAIR(contiguous, shmem_put16_nb, shmem_get16_nb, 2)
    PAIR(contiguous, shmem_put32_nb, shmem_get32_nb, 4)
    PAIR(contiguous, shmem_put64_nb, shmem_get64_nb, 8)
    PAIR(contiguous, shmem_put128_nb, shmem_get128_nb, 16)
    PAIR(contiguous, shmem_putmem_nb, shmem_getmem_nb, 1)
    PAIR(contiguous, shmem_put_nb, shmem_get_nb, 8)

    PAIR(contiguous, shmemx_character_put_nb, shmemx_character_get_nb, 1)
    PAIR(contiguous, shmemx_complex_put_nb, shmemx_complex_get_nb, 8)
    PAIR(contiguous, shmemx_double_put_nb, shmemx_double_get_nb, 8)
    PAIR(contiguous, shmemx_integer_put_nb, shmemx_integer_get_nb, 4)
    PAIR(contiguous, shmemx_logical_put_nb, shmemx_logical_get_nb, 4)
    PAIR(contiguous, shmemx_real_put_nb, shmemx_real_get_nb, 4)
    PAIR(contiguous, shmemx_put4_nb, shmemx_get4_nb, 4)
    PAIR(contiguous, shmemx_put8_nb, shmemx_get8_nb, 8)
    PAIR(contiguous, shmemx_put16_nb, shmemx_get16_nb, 2)
    PAIR(contiguous, shmemx_put32_nb, shmemx_get32_nb, 4)
    PAIR(contiguous, shmemx_put64_nb, shmemx_get64_nb, 8)
    PAIR(contiguous, shmemx_put128_nb, shmemx_get128_nb, 16)
    PAIR(contiguous, shmemx_putmem_nb, shmemx_getmem_nb, 1)
    PAIR(contiguous, shmemx_put_nb, shmemx_get_nb, 8)

    PAIR(signalling, shmem_character_put_signal, shmem_character_put_signal_nb, 1)
    PAIR(signalling, shmem_complex_put_signal, shmem_complex_put_signal_nb, 8)
    PAIR(signalling, shmem_double_put_signal, shmem_double_put_signal_nb, 8)
    PAIR(signalling, shmem_integer_put_signal, shmem_integer_put_signal_nb, 4)
    PAIR(signalling, shmem_logical_put_signal, shmem_logical_put_signal_nb, 4)
    PAIR(signalling, shmem_real_put_signal, shmem_real_put_signal_nb, 4)
    PAIR(signalling, shmem_put4_signal, shmem_put4_signal_nb, 4)
    PAIR(signalling, shmem_put8_signal, shmem_put8_signal_nb, 8)
    PAIR(signalling, shmem_put16_signal, shmem_put16_signal_nb, 2)
    PAIR(signalling, shmem_put32_signal, shmem_put32_signal_nb, 4)
    PAIR(signalling, shmem_put64_signal, shmem_put64_signal_nb, 8)
    PAIR(signalling, shmem_put128_signal, shmem_put128_signal_nb, 16)
    PAIR(signalling, shmem_putmem_signal, shmem_putmem_signal_nb, 1)
    PAIR(signalling, shmem_put_signal, shmem_put_signal_nb, 8)

    PAIR(signalling, shmemx_character_put_signal, shmemx_character_put_signal_nb, 1)
    PAIR(signalling, shmemx_complex_put_signal, shmemx_complex_put_signal_nb, 8)
    PAIR(signalling, shmemx_double_put_signal, shmemx_double_put_signal_nb, 8)
    PAIR(signalling, shmemx_integer_put_signal, shmemx_integer_put_signal_nb, 4)
    PAIR(signalling, shmemx_logical_put_signal, shmemx_logical_put_signal_nb, 4)
    PAIR(signalling, shmemx_real_put_signal, shmemx_real_put_signal_nb, 4)
    PAIR(signalling, shmemx_put4_signal, shmemx_put4_signal_nb, 4)
    PAIR(signalling, shmemx_put8_signal, shmemx_put8_signal_nb, 8)
    PAIR(signalling, shmemx_put16_signal, shmemx_put16_signal_nb, 2)
    PAIR(signalling, shmemx_put32_signal, shmemx_put32_signal_nb, 4)
    PAIR(signalling, shmemx_put64_signal, shmemx_put64_signal_nb, 8)
    PAIR(signalling, shmemx_put128_signal, shmemx_put128_signal_nb, 16)
    PAIR(signalling, shmemx_putmem_signal, shmemx_putmem_signal_nb, 1)
    PAIR(signalling, shmemx_put_signal, shmemx_put_signal_nb, 8)

    call test_character_arguments
    call test_threads_routines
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
    if (index(get_name, '_nb') > 0) call shmem_quiet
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

  subroutine signalling(put, put_name, put_nb, put_nb_name, bytes)
    external :: put, put_nb
    character(*), intent(in) :: put_name, put_nb_name
    integer, intent(in) :: bytes
    call reset_buffers
    call put(dest, source, nelems, flag, 2_8**40, next)
    call shmem_int8_wait_until(flag, SHMEM_CMP_EQ, 2_8**40)
    call expect_dest(elements(previous, bytes, 0, nelems, 1, 1), put_name)
    call reset_buffers
    call put_nb(dest, source, nelems, flag, 1_8, next)
    call shmem_int8_wait_until(flag, SHMEM_CMP_EQ, 1_8)
    call expect_dest(elements(previous, bytes, 0, nelems, 1, 1), put_nb_name)
  end subroutine

  subroutine test_threads_routines
    external :: shmem_thread_quiet, shmem_local_complete, shmem_thread_fence
    external :: shmemx_thread_quiet, shmemx_local_complete, shmemx_thread_fence
    call shmem_thread_register
    call completes(shmem_thread_quiet)
    call completes(shmem_local_complete)
    call orders(shmem_thread_fence, 2_8)
    call shmem_thread_unregister
    call shmemx_thread_register
    call completes(shmemx_thread_quiet)
    call completes(shmemx_local_complete)
    call orders(shmemx_thread_fence, 3_8)
    call shmemx_thread_unregister
  end subroutine

  subroutine completes(quiet)
    external :: quiet
    call reset_buffers
    call shmem_getmem_nbi(dest, source, room, next)
    call quiet
    call expect_dest(pattern(next), "Cray's quiet")
  end subroutine

  subroutine orders(fence, signal)
    external :: fence
    integer(8), intent(in) :: signal
    call reset_buffers
    call shmem_putmem(dest, source, room, next)
    call fence
    call shmem_int8_set(flag, signal, next)
    call shmem_int8_wait_until(flag, SHMEM_CMP_EQ, signal)
    call expect_dest(pattern(previous), "Cray's fence")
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
