! Leaves three functions to the header, or with ALL every one. It suits
! fixed and free form.
      program expects_declarations
      implicit none
#ifdef ALL
      include 'mpp/shmem.fh'
#else
      include 'shmem.fh'
      integer shmem_my_pe
      integer(kind=8) shmem_int8_fetch
      real(kind=8) shmem_real8_fetch
#endif
      integer(kind=8), save :: word = 2_8**40, own
      real(kind=8), save :: half = 0.5d0
      integer my_pe
      pointer (address, there)
      integer(kind=8) there

      call shmem_init
      my_pe = shmem_my_pe()
      own = 10 + my_pe
      call shmem_barrier_all
      address = shmem_ptr(own, 1)
      print '(2L1)', shmem_pe_accessible(1), shmem_pe_accessible(2)
      print '(L1, I3)', shmem_addr_accessible(word, 1), there
      print '(I0)', shmem_int8_fetch(word, 1)
      print '(F3.1)', shmem_real8_fetch(half, 1)
      end
