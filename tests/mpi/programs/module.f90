! Each convention of the Fortran binding, through `use mpi`, on 3 ranks. The argument names a file.
module callbacks
  use mpi
  implicit none
  integer :: raised = 0
contains
  subroutine add_doubled(left, right, count, datatype)
    integer :: count, datatype, left(count), right(count)
    if (datatype /= MPI_INTEGER) stop 20
    right = 2 * left + right
  end subroutine

  subroutine note_error(comm, code)
    integer :: comm, code
    if (comm == MPI_COMM_WORLD) raised = code
  end subroutine

  subroutine copy_plus_extra(comm, key, extra, given, made, keeps, ierror)
    integer :: comm, key, ierror
    integer(MPI_ADDRESS_KIND) :: extra, given, made
    logical :: keeps
    made = given + extra
    keeps = .true.
    ierror = MPI_SUCCESS
  end subroutine

  subroutine query(extra, status, ierror)
    integer(MPI_ADDRESS_KIND) :: extra
    integer :: status(MPI_STATUS_SIZE), ierror
    status(MPI_TAG) = int(extra)
    ierror = MPI_SUCCESS
  end subroutine

  subroutine release(extra, ierror)
    integer(MPI_ADDRESS_KIND) :: extra
    integer :: ierror
    extra = 0
    ierror = MPI_SUCCESS
  end subroutine
end module

program conventions
  use callbacks
  implicit none
  integer :: e, me, n, made, key, requests(6), indices(6), status(MPI_STATUS_SIZE), values(3)
  integer(MPI_ADDRESS_KIND) :: address(1), attribute
  logical :: flag, periods(1)
  character(200) :: text

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, e)

  ! Indices count from 1, and completed handles come back null.
  requests = MPI_REQUEST_NULL
  call MPI_Irecv(values, 1, MPI_INTEGER, me, 5, MPI_COMM_WORLD, requests(6), e)
  call MPI_Send(me + 10, 1, MPI_INTEGER, me, 5, MPI_COMM_WORLD, e)
  call MPI_Waitany(6, requests, n, status, e)
  call MPI_F_sync_reg(values)
  if (n /= 6 .or. status(MPI_TAG) /= 5 .or. values(1) /= me + 10) stop 1
  call MPI_Ibarrier(MPI_COMM_WORLD, requests(2), e)
  call MPI_Waitsome(6, requests, n, indices, MPI_STATUSES_IGNORE, e)
  if (n /= 1 .or. indices(1) /= 2 .or. any(requests /= MPI_REQUEST_NULL)) stop 2
  if (any(MPI_STATUSES_IGNORE /= 0)) stop 3

  call MPI_Get_address(values(2), address(1), e)
  call MPI_Type_create_struct(1, [1], address, [MPI_INTEGER], made, e)
  call MPI_Type_commit(made, e)
  values(2) = me
  call MPI_F_sync_reg(values)
  call MPI_Bcast(MPI_BOTTOM, 1, made, 2, MPI_COMM_WORLD, e)
  call MPI_F_sync_reg(values)
  if (values(2) /= 2) stop 4
  values = me
  call MPI_Alltoallw(MPI_IN_PLACE, [0], [0], [0], values, [1, 1, 1], [0, 4, 8], &
                     [MPI_INTEGER, MPI_INTEGER, MPI_INTEGER], MPI_COMM_WORLD, e)
  if (any(values /= [0, 1, 2])) stop 5

  call MPI_Info_create(made, e)
  call MPI_Info_set(made, '  key ', ' a value  ', e)
  n = len(text)
  call MPI_Info_get_string(made, 'key', n, text, flag, e)
  if (.not. flag .or. n /= 7 .or. text /= 'a value') stop 6
  call MPI_Comm_set_name(MPI_COMM_SELF, ' mine  ', e)
  call MPI_Comm_get_name(MPI_COMM_SELF, text, n, e)
  if (n /= 5 .or. text /= ' mine') stop 7

  call MPI_Cart_create(MPI_COMM_WORLD, 1, [3], [.true.], .false., made, e)
  call MPI_Cart_get(made, 1, values, periods, indices, e)
  if (.not. periods(1)) stop 8
  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [me], MPI_UNWEIGHTED, 1, [me], &
                                      MPI_UNWEIGHTED, MPI_INFO_NULL, .false., made, e)
  call MPI_Dist_graph_neighbors_count(made, n, key, flag, e)
  if (flag) stop 9

  call MPI_Op_create(add_doubled, .false., made, e)
  values = 1
  call MPI_Reduce_local([1, 2, 3], values, 3, MPI_INTEGER, made, e)
  if (any(values /= [3, 5, 7])) stop 10

  call MPI_Comm_create_keyval(copy_plus_extra, MPI_COMM_NULL_DELETE_FN, key, 5_8, e)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 2_8**40, e)
  call MPI_Comm_dup(MPI_COMM_WORLD, made, e)
  call MPI_Comm_get_attr(made, key, attribute, flag, e)
  if (attribute /= 2_8**40 + 5) stop 11
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, attribute, flag, e)
  if (attribute /= huge(n)) stop 12

  attribute = 42
  call MPI_Grequest_start(query, release, release, attribute, made, e)
  call MPI_Grequest_complete(made, e)
  call MPI_Wait(made, status, e)
  call MPI_F_sync_reg(attribute)
  if (status(MPI_TAG) /= 42 .or. attribute /= 0) stop 13

  call get_command_argument(1, text)
  call MPI_File_open(MPI_COMM_WORLD, text, MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, made, e)
  call MPI_File_write_at_all(made, 4_8 * me, me, 1, MPI_INTEGER, MPI_STATUS_IGNORE, e)
  call MPI_File_read_all(made, values, 3, MPI_INTEGER, status, e)
  call MPI_File_close(made, e)
  if (any(values /= [0, 1, 2]) .or. made /= MPI_FILE_NULL) stop 14

  call MPI_Comm_create_errhandler(note_error, made, e)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, made, e)
  call PMPI_Send(values, 1, MPI_INTEGER, 3, 0, MPI_COMM_WORLD, e)
  if (e /= MPI_ERR_RANK .or. raised /= MPI_ERR_RANK) stop 15
  call MPI_Sizeof(address, n, e)
  if (n /= 8) stop 16

  call MPI_Finalize(e)
  if (me == 0) print '(a)', 'done'
end program
