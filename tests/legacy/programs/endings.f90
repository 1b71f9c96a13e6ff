! The ways in which a Fortran program may end, for fortran_test.cpp. The argument picks one.
program endings
  use iso_c_binding, only: c_int
  implicit none
  interface
    subroutine usleep(microseconds) bind(c)
      import c_int
      integer(c_int), value :: microseconds
    end subroutine
  end interface
  integer, external :: my_pe, shmem_int4_fetch
  integer, save :: word
  integer :: block(*), code
  pointer (address, block)
  character(32) :: ending

  call get_command_argument(1, ending)
  call start_pes(0)
  call shpalloc(address, 100, code, 1)
  word = my_pe() + 10

  select case (ending)
  case ('shpalloc')
    call shpalloc(address, 0, code, 1)
  case ('shpclmove')
    address = address + 4
    call shpclmove(address, 200, code, 1)
  case ('shpdeallc')
    call shpdeallc(address, code, 1)
    call shpdeallc(address, code, 1)
  case default
    write (10 + my_pe(), '(A)') 'never closed'
    call shmem_barrier_all
    if (my_pe() == 1) call leave
    if (ending == 'stop') then
      call usleep(50000)
      print '("read ", I0)', shmem_int4_fetch(word, 1)
    else if (my_pe() == 0) then
      call shmem_wait(word, 10)
    end if
  end select

contains

  subroutine leave
    if (ending == 'stop') stop
    if (ending == 'stop 3') stop 3
    call usleep(50000)
    if (ending == 'shmem_global_exit') call shmem_global_exit(0)
    if (ending == 'globalexit') call globalexit(6)
    error stop 'went on'
  end subroutine
end program
