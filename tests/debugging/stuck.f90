! Makes a mistake. The tests find its line by the comment at its end.
program stuck
  integer(4), save :: flag(1)
  call shmem_init()
  call shmem_put4(flag, flag, 1, 99) ! mistake
  call shmem_finalize()
end program
