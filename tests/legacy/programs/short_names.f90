! A program with a COMMON block and a function that are named as routines of the library.
program short_names
  implicit none
  integer, external :: shmem_my_pe, shmem_int4_fetch, num_pes
  integer :: me
  common /my_pe/ me

  call start_pes(0)
  me = shmem_my_pe() + 10
  call shmem_barrier_all
  print '(I0, " of ", I0)', shmem_int4_fetch(me, 11 - me), num_pes(10)
end program

integer function num_pes(offset)
  implicit none
  integer, intent(in) :: offset
  integer, external :: shmem_n_pes
  num_pes = shmem_n_pes() + offset
end function
