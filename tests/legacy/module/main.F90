! Checks the results of each family of the module's routines, on 2 to 4 PEs.
#include "check.inc"
program main
  use checks
  use extensions
  use transfers
  implicit none
  integer :: level

  call shmem_query_initialized(level)
  CHECK(level == 0)
  OK(shmem_init_thread(SHMEM_THREAD_SINGLE, level))
  CHECK(level == SHMEM_THREAD_MULTIPLE)
  me = shmem_my_pe()
  npes = shmem_n_pes()
  left = modulo(me - 1, npes)
  right = modulo(me + 1, npes)
  OK(shmem_ctx_create(ior(SHMEM_CTX_PRIVATE, SHMEM_CTX_SERIALIZED), ctx))

  call test_queries
  call test_memory
  call test_teams
  call test_transfers
  call test_atomics
  call test_waits
  call test_locks
  call test_reductions
  call test_extensions

  call shmem_ctx_destroy(ctx)
  call shmem_finalize
  if (passed > 200) print '(A)', 'passed'

contains

  subroutine test_queries
    character(len=SHMEM_MAX_NAME_LEN) :: name
    character(len=4) :: short
    integer :: major, minor
    call shmem_info_get_version(major, minor)
    CHECK(major == SHMEM_MAJOR_VERSION .and. minor == SHMEM_MINOR_VERSION .and. minor == 6)
    name = repeat('x', len(name))
    call shmem_info_get_name(name)
    call shmem_info_get_name(short)
    CHECK(name == SHMEM_VENDOR_STRING .and. short == 'Fars')
    CHECK(shmem_pe_accessible(right) == 1)
    CHECK(shmem_pe_accessible(npes) == 0)
    call shmem_pcontrol(1)
  end subroutine

  subroutine test_memory
    type(c_ptr) :: block
    real(8), pointer :: grid(:, :), seen(:, :)
    real(8) :: on_stack
    block = shmem_calloc(6, c_sizeof(on_stack))
    call c_f_pointer(block, grid, [2, 3])
    CHECK(all(grid == 0))
    call shmem_barrier_all
    call shmem_put(grid(:, 2), [1d0, 2d0] + me, 2, right)
    call shmem_barrier_all
    block = shmem_realloc(block, 4096)
    call c_f_pointer(block, grid, [2, 256])
    CHECK(all(grid(:, 2) == [1, 2] + left))
    CHECK(shmem_addr_accessible(grid, right) == 1)
    CHECK(shmem_addr_accessible(on_stack, right) == 0)
    CHECK(c_associated(shmem_team_ptr(world, block, me), block))
    CHECK(c_associated(shmem_ptr(c_loc(grid(1, 2)), me), shmem_ptr(grid(1, 2), me)))
    CHECK(transfer(shmem_ptr(grid(:, 2), me), 0_c_intptr_t) == loc(grid(1, 2)))
    call c_f_pointer(shmem_ptr(grid, right), seen, [2, 3])
    if (associated(seen)) CHECK(all(seen(:, 2) == [1, 2] + me))
    call shmem_free(grid)

    block = shmem_align(4096, 10)
    CHECK(c_associated(block) .and. mod(transfer(block, 0_c_intptr_t), 4096_c_intptr_t) == 0)
    call shmem_free(block)
    block = shmem_malloc_with_hints(64, SHMEM_MALLOC_ATOMICS_REMOTE)
    CHECK(shmemx_heap_used() == 64)
    call shmem_free(block)
    CHECK(shmemx_heap_used() == 0)
    CHECK(.not. c_associated(shmem_malloc(0)))
  end subroutine

  subroutine test_teams
    type(shmem_team_t) :: evens, row, column, found
    type(shmem_team_config_t) :: config
    type(shmem_ctx_t) :: on_column
    integer, save :: word
    integer :: members

    OK(shmem_team_split_strided(world, 0, 2, (npes + 1) / 2, evens))
    CHECK((evens == SHMEM_TEAM_INVALID) .eqv. (mod(me, 2) == 1))
    CHECK(all([world, SHMEM_TEAM_SHARED] /= evens))
    if (evens /= SHMEM_TEAM_INVALID) then
      CHECK(shmem_team_my_pe(evens) == me / 2)
      CHECK(shmem_team_translate_pe(evens, me / 2, world) == me)
      OK(shmem_sync(evens))
      call shmem_team_destroy(evens)
    end if

    OK(shmem_team_split_2d(world, 1, xaxis_mask=0_c_long, xaxis_team=row, yaxis_config=shmem_team_config_t(3), yaxis_mask=SHMEM_TEAM_NUM_CONTEXTS, yaxis_team=column))
    CHECK(shmem_team_n_pes(row) == 1)
    OK(shmem_team_get_config(column, SHMEM_TEAM_NUM_CONTEXTS, config))
    CHECK(config%num_contexts == 3)
    OK(shmem_team_create_ctx(column, 0, on_column))
    CHECK(on_column /= SHMEM_CTX_DEFAULT .and. .not. on_column == SHMEM_CTX_INVALID)
    OK(shmem_ctx_get_team(on_column, found))
    CHECK(found == column)
    call shmem_ctx_session_start(on_column, SHMEM_CTX_SESSION_BATCH, shmem_ctx_session_config_t(1), 1)
    call shmem_p(on_column, word, me + 1, right)
    call shmem_ctx_session_stop(on_column)
    call shmem_ctx_pe_quiet(on_column, [right], 1)
    OK(shmem_team_sync(column))
    CHECK(word == left + 1)
    call shmem_ctx_destroy(on_column)
    call shmem_team_destroy(row)
    call shmem_team_destroy(column)

    OK(shmem_team_split_2d(world, 2, row, column))
    members = shmem_team_n_pes(column)
    CHECK(members == (npes + 1 - mod(me, 2)) / 2)
  end subroutine

  subroutine test_atomics
    integer, save :: count, bits
    integer(8), save :: long, signal
    real(8), save :: number
    integer(8) :: old

    call shmem_atomic_add(count, me + 1, 0)
    call shmem_atomic_inc(ctx, count, 0)
    call shmem_atomic_or(bits, 2**me, 0)
    call shmem_signal_add_value(ctx, signal, 3, 0)
    call shmem_quiet(ctx)
    call shmem_barrier_all
    CHECK(shmem_atomic_fetch(count, 0) == npes * (npes + 3) / 2)
    CHECK(shmem_uint_atomic_fetch(bits, 0) == 2**npes - 1)
    if (me == 0) CHECK(shmem_signal_fetch(signal) == 3 * npes)

    CHECK(shmem_atomic_fetch_add(long, -2, right) == 0)
    CHECK(shmem_atomic_fetch_inc(long, right) == -2)
    CHECK(shmem_atomic_compare_swap(long, -1, 2_8**40, right) == -1)
    CHECK(shmem_atomic_fetch_xor(long, 5, right) == 2_8**40)
    CHECK(shmem_atomic_fetch_and(long, 6, right) == 2_8**40 + 5)
    call shmem_atomic_compare_swap_nbi(old, long, 4_8, 9, right)
    call shmem_quiet
    CHECK(old == 4)
    call shmem_atomic_swap_nbi(ctx, old, long, 0, right)
    call shmem_quiet(ctx)
    CHECK(old == 9)
    CHECK(shmem_atomic_swap(number, 0.5d0, right) == 0)
    CHECK(shmem_atomic_fetch(number, right) == 0.5d0)

    call shmem_barrier_all
    call shmem_signal_set_value(signal, 77, right)
    CHECK(shmem_signal_wait_until(signal, SHMEM_CMP_EQ, 77) == 77)
  end subroutine

  subroutine test_waits
    integer(8), save :: flags(4)
    integer(c_size_t) :: indices(4)
    integer :: skipped(4)

    call shmem_atomic_set(flags(2), -1, right)
    call shmem_atomic_set(flags(4), 4, right)
    call shmem_wait_until(flags(2), SHMEM_CMP_LT, 0)
    CHECK(shmem_wait_until_any(flags, 4, cmp=SHMEM_CMP_EQ, cmp_value=4) == 3)
    CHECK(shmem_test(flags(4), SHMEM_CMP_GE, 4) == 1)
    ! The unsigned routine takes -1 for the largest number.
    CHECK(shmem_uint64_test(flags(2), SHMEM_CMP_GT, 4) == 1)
    skipped = [1, 0, 1, 0]
    call shmem_wait_until_all(flags, 4, skipped, SHMEM_CMP_NE, 0)
    CHECK(shmem_test_all(flags, 4, cmp=SHMEM_CMP_NE, cmp_value=0_8) == 0)
    CHECK(shmem_test_any(flags, 4, skipped, SHMEM_CMP_EQ, 0) == -1)
    CHECK(shmem_wait_until_some(flags, 4, indices, cmp=SHMEM_CMP_EQ, cmp_value=0) == 2)
    CHECK(all(indices(:2) == [0, 2]))
    call shmem_wait_until_all_vector(flags, 4, cmp=SHMEM_CMP_EQ, cmp_values=[0_8, -1_8, 0_8, 4_8])
    CHECK(shmem_test_some_vector(flags, 4, indices, skipped, SHMEM_CMP_EQ, [0_8, 7_8, 0_8, 4_8]) == 1)
    CHECK(indices(1) == 3)
  end subroutine

  subroutine test_locks
    integer(c_long), save :: lock
    integer, save :: count
    call shmem_set_lock(lock)
    call shmem_p(count, shmem_g(count, 0) + 1, 0)
    call shmem_clear_lock(lock)
    call shmem_barrier_all
    CHECK(shmem_g(count, 0) == npes)
    if (me == 0) OK(shmem_test_lock(lock))
    call shmem_sync_all
    if (me /= 0) CHECK(shmem_test_lock(lock) == 1)
    call shmem_sync_all
    if (me == 0) call shmem_clear_lock(lock)
  end subroutine

  subroutine test_reductions
    real(8), save :: cube(2, 2, 2), sums(2, 2, 2)
    complex, save :: z, z_product
    integer(1), save :: small, least, bits
    integer(2), save :: short, most
    integer, save :: one, before, so_far
    integer :: i

    cube = reshape([(i * (me + 1), i = 1, 8)], shape(cube))
    z = (0, 1)
    small = int(me - 1, 1)
    short = int(me - 1, 2)
    one = 1
    call shmem_barrier_all
    OK(shmem_sum_reduce(world, sums, cube, size(cube)))
    CHECK(all([sums] == [(i * npes * (npes + 1) / 2, i = 1, 8)]))
    OK(shmem_prod_reduce(world, z_product, z, 1))
    CHECK(z_product == (0, 1)**npes)
    OK(shmem_min_reduce(world, least, small, 1))
    CHECK(least == -1)
    OK(shmem_max_reduce(world, most, short, 1_c_size_t))
    CHECK(most == npes - 2)
    OK(shmem_xor_reduce(world, bits, small, 1))
    CHECK(bits == iparity([(i - 1, i = 0, npes - 1)]))
    OK(shmem_sum_exscan(world, before, one, 1))
    OK(shmem_int_sum_inscan(world, so_far, one, 1))
    CHECK(before == me .and. so_far == me + 1)
  end subroutine

end program
