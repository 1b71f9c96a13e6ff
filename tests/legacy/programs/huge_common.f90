! Counts the resident pages of 8 GiB of COMMON after start-up, and then uses its last word.
program huge_common
  use iso_c_binding
  implicit none
  interface
    integer(c_int) function mincore(address, bytes, pages) bind(c)
      import
      integer(c_intptr_t), value :: address
      integer(c_size_t), value :: bytes
      integer(c_int8_t) :: pages(*)
    end function
  end interface
  integer(8), parameter :: words = 2_8**30
  ! The ends may share a page, perhaps a huge one, with other variables.
  integer(8), parameter :: margin = 2_8**21
  integer(8) :: field(words)
  common /huge/ field
  integer(1), allocatable :: pages(:)
  integer, external :: my_pe
  integer :: resident

  call start_pes(0)
  allocate (pages(8 * words / 4096), source=0_1)
  if (mincore((loc(field) / margin + 1) * margin, 8 * words - 2 * margin, pages) /= 0) error stop
  resident = count(btest(pages, 0))
  deallocate (pages)

  call shmem_barrier_all
  call shmem_put8(field(words), my_pe() + 10_8, 1, 1 - my_pe())
  call shmem_barrier_all
  print '(I0, " resident, got ", I0)', resident, field(words)
end program
