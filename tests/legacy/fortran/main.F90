! Checks the result of every Fortran routine that returns. Its own part is setup and the queries.
program routines
  use harness
  use atomics, only: test_atomics
  use collectives, only: test_collectives
  use heap, only: test_heap
  use transfers, only: test_transfers
  implicit none
  integer, external :: shmem_my_pe, shmem_n_pes, my_pe, num_pes, shmem_int4_fetch
  integer, save :: saved

  call shmem_init
  me = shmem_my_pe()
  pes = shmem_n_pes()
  next = mod(me + 1, pes)
  previous = modulo(me - 1, pes)

  call test_numbers
  call test_node
  call test_name_and_version
  call test_addresses
  call test_cache_routines
  call test_transfers
  call test_atomics
  call test_collectives
  call test_heap

  if (me == 0) call dawdle
  call shmem_integer_put(saved, -1, 1, next)
  call shmem_finalize
  call expect(saved == -1, 'shmem_finalize')
  print '("passed on ", I0)', pes

contains

  subroutine test_numbers
    integer :: pe
    call expect(my_pe() == me, 'my_pe')
    call expect(num_pes() == pes, 'num_pes')
    if (me == pes - 1) call dawdle
    saved = me + 1
    call shmem_sync_all
    do pe = 0, pes - 1
      call expect(shmem_int4_fetch(saved, pe) == pe + 1, 'shmem_my_pe and shmem_sync_all')
    end do
  end subroutine

  subroutine test_node
    integer, external :: shmem_local_npes, shmemx_local_npes
    integer :: listed(pes), again(pes)
    listed = -1
    again = -1
    call shmem_local_pes(listed, pes)
    call shmemx_local_pes(again, pes)
    call expect(count(listed == me) == 1 .and. all(listed == again), 'shmem_local_pes')
    call expect(shmem_local_npes() == count(listed >= 0), 'shmem_local_npes')
    call expect(shmemx_local_npes() == count(listed >= 0), 'shmemx_local_npes')
  end subroutine

  subroutine test_name_and_version
    character(SHMEM_MAX_NAME_LEN) :: name
    integer :: major, minor
    call shmem_info_get_version(major, minor)
    call expect(major == SHMEM_MAJOR_VERSION .and. minor == SHMEM_MINOR_VERSION, 'the version')
    name = repeat('!', len(name))
    call shmem_info_get_name(name(:3))
    call expect(name(:4) == 'Far!', 'shmem_info_get_name, with a short variable')
    call shmem_info_get_name(name)
    call expect(name == SHMEM_VENDOR_STRING, 'shmem_info_get_name')
  end subroutine

  subroutine test_addresses
    logical, external :: shmem_pe_accessible, shmem_addr_accessible
    integer(8), external :: shmem_ptr
    integer :: on_stack, remote, pe
    pointer (address, remote)
    do pe = -1, pes
      call expect(shmem_pe_accessible(pe) .eqv. (pe >= 0 .and. pe < pes), 'shmem_pe_accessible')
      call expect(shmem_addr_accessible(saved, pe) .eqv. (pe >= 0 .and. pe < pes), 'SAVE data')
    end do
    call expect(.not. shmem_addr_accessible(on_stack, next), 'shmem_addr_accessible')
    call expect(shmem_ptr(saved, me) == loc(saved), 'shmem_ptr to this PE')
    ! A PE on another node has no address.
    address = shmem_ptr(saved, next)
    if (address /= 0) call expect(remote == next + 1, 'shmem_ptr')
  end subroutine

  subroutine test_cache_routines
    call reset_buffers
    call shmem_clear_cache_inv
    call shmem_clear_cache_line_inv(dest)
    call shmem_putmem(dest, source, room, next)
    call shmem_barrier_all
    call shmem_udcflush
    call shmem_udcflush_line(dest)
    call shmem_set_cache_line_inv(dest)
    call shmem_set_cache_inv
    call expect_dest(pattern(previous), 'the cache routines')
  end subroutine
end program
