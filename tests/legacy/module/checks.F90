! What the parts of the module's test share.
module checks
  use, intrinsic :: iso_c_binding
  use shmem
  implicit none
  integer :: me, npes, left, right
  integer :: passed = 0
  type(shmem_ctx_t) :: ctx
  type(shmem_team_t), parameter :: world = SHMEM_TEAM_WORLD
contains
  subroutine check(holds, file, line)
    logical, intent(in) :: holds
    character(*), intent(in) :: file
    integer, intent(in) :: line
    if (.not. holds) then
      print '(A, ":", I0, " fails on PE ", I0)', file, line, me
      call shmem_global_exit(1)
    end if
    passed = passed + 1
  end subroutine
end module
