C     old_code.c in fixed form. It has a Cray pointer, and passes
C     different types to one routine, which gfortran alone would refuse.
      PROGRAM OLD
      INCLUDE 'mpp/shmem.fh'
      PARAMETER (LARGE = 40000)
      COMMON /SMALL/ IZERO
      COMMON LZEROS(LARGE)
      COMMON /VALUES/ LVALS(LARGE)
      REAL SAVED
      INTEGER HEAP(1), PSYNC(SHMEM_REDUCE_SYNC_SIZE, 2)
      INTEGER PWRK(SHMEM_REDUCE_MIN_WRKDATA_SIZE, 2)
      POINTER (IHEAP, HEAP)
      SAVE SAVED, PWRK, ITERM, ISUM
      DATA PSYNC /SHMEM_REDUCE_SYNC_SIZE*SHMEM_SYNC_VALUE,
     &            SHMEM_REDUCE_SYNC_SIZE*SHMEM_SYNC_VALUE/

      CALL START_PES(0)
      ME = MY_PE()
      NEXT = MOD(ME + 1, NUM_PES())
      CALL SHPALLOC(IHEAP, 1, IERR, 1)

      CALL SHMEM_PUT4(HEAP, ME + 10, 1, NEXT)
      CALL SHMEM_INT4_ADD(IZERO, ME + 20, NEXT)
      CALL SHMEM_PUT4(SAVED, ME + 30.0, 1, NEXT)
      CALL SHMEM_INT4_ADD(LZEROS(LARGE), ME + 40, NEXT)
      CALL SHMEM_INT4_ADD(LVALS(1), ME + 49, NEXT)
      CALL SHMEM_BARRIER_ALL
      CALL SHMEM_GET4(IFAR, LVALS(2), 1, NEXT)

      ITOTAL = 0
      DO 10 I = 0, 99
        ITERM = ME + I
        K = MOD(I, 2) + 1
        CALL SHMEM_INT4_SUM_TO_ALL(ISUM, ITERM, 1, 0, 0, NUM_PES(),
     &                             PWRK(1, K), PSYNC(1, K))
        ITOTAL = ITOTAL + ISUM
   10 CONTINUE

      WRITE (*, 20) ME, HEAP(1), IZERO, INT(SAVED), LZEROS(LARGE),
     &              LVALS(1), IFAR, ITOTAL
   20 FORMAT (I0, ':', 7(1X, I0))
      CALL SHPDEALLC(IHEAP, IERR, 1)
      END

      BLOCK DATA
      PARAMETER (LARGE = 40000)
      COMMON /VALUES/ LVALS(LARGE)
      DATA LVALS(1), LVALS(2) /1, 42/
      END
