# farside_wrapper(NAME LANGUAGE SHORT_NAME COMPILER [ALIASES NAME...] [FLAGS FLAG...]
#                 [STATIC_FLAGS FLAG...])
function(farside_wrapper name language short_name compiler)
  cmake_parse_arguments(PARSE_ARGV 4 wrapper "" "" "ALIASES;FLAGS;STATIC_FLAGS")
  list(PREPEND wrapper_FLAGS ${program_flags})
  list(JOIN wrapper_FLAGS " " language_flags)
  list(JOIN wrapper_STATIC_FLAGS " " static_flags)
  list(JOIN check_clang_flags " " clang_check_flags)
  string(REPLACE "SHELL:" "" clang_check_flags "${clang_check_flags}")
  # Either family links a hybrid program, which loads the other library only if it calls it.
  set(always -lfarside)
  set(if_called "-lmpi_fortran -lmpi_abi -lfarside-fortran")
  if(name STREQUAL mpifort)
    set(always "-lmpi_fortran -lmpi_abi")
    set(if_called "-lfarside-fortran -lfarside")
  elseif(name MATCHES ^mpi)
    set(always -lmpi_abi)
    set(if_called "-lmpi_fortran -lfarside")
  endif()
  # Whose variables it reads, such as OMPI_CC. The first that is set counts.
  set(families "OSHMEM OMPI MPICH")
  if(name MATCHES ^mpi)
    set(families "OMPI MPICH OSHMEM")
  endif()
  set(shared_libraries "'-Wl,--push-state,--as-needed' ${if_called} '-Wl,--pop-state' ${always}")
  get_property(network_libraries GLOBAL PROPERTY farside_built_in_libraries)
  configure_file(wrapper.in ${FARSIDE_BIN_DIR}/${name} @ONLY)
  install(PROGRAMS ${FARSIDE_BIN_DIR}/${name} DESTINATION bin)
  foreach(alias ${wrapper_ALIASES})
    file(CREATE_LINK ${name} ${FARSIDE_BIN_DIR}/${alias} SYMBOLIC)
    install(FILES ${FARSIDE_BIN_DIR}/${alias} DESTINATION bin)
  endforeach()
endfunction()

farside_wrapper(oshcc C CC ${CMAKE_C_COMPILER})
farside_wrapper(oshc++ C++ CXX ${CMAKE_CXX_COMPILER} ALIASES oshcxx oshCC)
farside_wrapper(mpicc C CC ${CMAKE_C_COMPILER})
farside_wrapper(mpicxx C++ CXX ${CMAKE_CXX_COMPILER} ALIASES mpic++ mpiCC)

# The library holds no Fortran, so the wrapper is installed even where there is no compiler yet.
set(fortran_compiler gfortran)
if(FARSIDE_FORTRAN_COMPILER)
  set(fortran_compiler ${FARSIDE_FORTRAN_COMPILER})
endif()
set(fortran Fortran FC ${fortran_compiler}
  FLAGS ${fortran_flags} STATIC_FLAGS ${fortran_static_flags})
farside_wrapper(oshfort ${fortran})
farside_wrapper(mpifort ${fortran} ALIASES mpif77 mpif90)

# All that a wrapper may link.
add_custom_target(wrappers)
add_dependencies(wrappers farside farside_static mpi_abi mpi_abi_static mpi_fortran
                 mpi_fortran_static farside-fortran farside-fortran_static farside-check
                 farside-check_static)
