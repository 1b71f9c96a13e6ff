enable_language(Fortran)
foreach(library shmem shmem_static shmem_fully_static)
  program(fortran_${library} ../inbox.f90 Farside::${library})
endforeach()
