! A program with a COMMON block, a function and a variable that have names from Cray's library.
program own_vendor_names
  implicit none
  include 'shmem.fh'
  integer, external :: shmem_my_pe, shmem_fadd, shmem_finc
  integer :: word, shmem_local_npes
  common /shmem_put_nb/ word

  call shmem_init
  word = 10 + shmem_my_pe()
  shmem_local_npes = 20
  call shmem_barrier_all
  print '(I0, 2(1X, I0))', shmem_fadd(word, 0, 0), shmem_local_npes, shmem_finc(30)
end program

integer function shmem_finc(offset)
  implicit none
  integer, intent(in) :: offset
  shmem_finc = offset + 3
end function
