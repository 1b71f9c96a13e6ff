! The body of a test of the generic names that move data. ELEMENT is the type, and OF(i) makes
! values of it from integers.
  ELEMENT, save :: d(4, 2), s(4, 2), many(64), one
  ELEMENT :: local(8), mine(8), theirs(8), blank
  integer(8), save :: flag
  integer :: i

  blank = OF(0)
  mine = OF([(me * 8 + i, i = 1, 8)])
  theirs = OF([(left * 8 + i, i = 1, 8)])
  s = reshape(mine, shape(s))
  flag = 0

  call reset
  call shmem_put(d, mine, 7, right)
  call shmem_put(ctx, one, mine(8), 1_8, right)
  call settle
  CHECK(all([d] == [theirs(:7), blank]) .and. (one == theirs(8)))

  call shmem_get(local, s, 8, left)
  CHECK(all(local == theirs))
  local = blank
  call shmem_get_nbi(ctx, local(2), s(1, 2), 3, left)
  call shmem_quiet(ctx)
  CHECK(all(local(:5) == [blank, theirs(5:7), blank]))

  call reset
  call shmem_put_nbi(d(:, 2), mine, 4, right)
  call settle
  CHECK(all(d(:, 1) == blank) .and. all(d(:, 2) == theirs(:4)))

  ! A local section with gaps is copied.
  call reset
  call shmem_put(d, mine(8:1:-2), 4, right)
  local = blank
  call shmem_get(local(::2), s, 3, left)
  call settle
  CHECK(all(d(:, 1) == theirs(8:1:-2)))
  CHECK(all(local(::2) == [theirs(:3), blank]) .and. all(local(2::2) == blank))

  call reset
  call shmem_iput(d, mine, 4, 3, 2_8, right)
  call shmem_iget(ctx, local, s, 1_8, 2_8, 4, left)
  call settle
  CHECK(all(d(1, :) == theirs([1, 4])) .and. all(d(2:, :) == blank))
  CHECK(all(local(:4) == theirs(::2)))

  call reset
  call shmem_ibput(d, mine, 4, 2, 2, 2, right)
  call shmem_ibget(local, s, 3, 5, 3, 2, left)
  call settle
  CHECK(all([d(:2, :)] == theirs(:4)) .and. all(d(3:, :) == blank))
  CHECK(all(local(:6) == theirs([1, 2, 3, 6, 7, 8])))

  call reset
  call shmem_put_signal(d, mine, 4, flag, 5, SHMEM_SIGNAL_SET, right)
  CHECK(shmem_signal_wait_until(flag, SHMEM_CMP_EQ, 5) == 5)
  CHECK(all(d(:, 1) == theirs(:4)))
  call shmem_barrier_all
  call shmem_put_signal_nbi(ctx, d(1, 2), mine(5:), 4, flag, 2_8**40, SHMEM_SIGNAL_ADD, right)
  CHECK(shmem_signal_wait_until(flag, SHMEM_CMP_GT, 5_8) == 2_8**40 + 5)
  CHECK(all([d] == theirs))
  call settle

  call reset
  OK(shmem_broadcast(world, d, s, 7, npes - 1))
  CHECK(all([d] == [OF([((npes - 1) * 8 + i, i = 1, 7)]), blank]))
  OK(shmem_fcollect(world, many, s, 8))
  CHECK(all(many(:8 * npes) == OF([(i, i = 1, 8 * npes)])))
  call reset
  OK(shmem_collect(world, many, s, merge(2, 1, me == 0)))
  CHECK(all(many(:npes + 2) == [OF(([1, 2, (8 * i + 1, i = 1, npes - 1)])), blank]))
  call reset
  OK(shmem_alltoall(world, many, s, 1_8))
  CHECK(all(many(:npes + 1) == [OF([(8 * i + me + 1, i = 0, npes - 1)]), blank]))
  call shmem_barrier_all

contains
  subroutine reset
    call shmem_barrier_all
    d = blank
    many = blank
    call shmem_barrier_all
  end subroutine

  subroutine settle
    call shmem_ctx_quiet(ctx)
    call shmem_barrier_all
  end subroutine
#undef ELEMENT
#undef OF
