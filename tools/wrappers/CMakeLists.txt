# farside_wrapper(NAME LANGUAGE VARIABLE COMPILER [FLAGS FLAG...] [STATIC_FLAGS FLAG...])
function(farside_wrapper name language variable compiler)
  cmake_parse_arguments(PARSE_ARGV 4 wrapper "" "" "FLAGS;STATIC_FLAGS")
  list(PREPEND wrapper_FLAGS ${program_flags})
  list(JOIN wrapper_FLAGS " " language_flags)
  list(JOIN wrapper_STATIC_FLAGS " " static_flags)
  # Either family links a hybrid program, which loads the other library only if it calls it.
  set(always -lfarside)
  set(if_called "-lmpi_fortran -lmpi_abi")
  if(name STREQUAL mpifort)
    set(always "-lmpi_fortran -lmpi_abi")
    set(if_called -lfarside)
  elseif(name MATCHES ^mpi)
    set(always -lmpi_abi)
    set(if_called "-lmpi_fortran -lfarside")
  endif()
  set(shared_libraries "'-Wl,--push-state,--as-needed' ${if_called} '-Wl,--pop-state' ${always}")
  get_property(network_libraries GLOBAL PROPERTY farside_built_in_libraries)
  configure_file(wrapper.in ${FARSIDE_BIN_DIR}/${name} @ONLY)
  install(PROGRAMS ${FARSIDE_BIN_DIR}/${name} DESTINATION bin)
endfunction()

farside_wrapper(oshcc C FARSIDE_CC ${CMAKE_C_COMPILER})
farside_wrapper(oshc++ C++ FARSIDE_CXX ${CMAKE_CXX_COMPILER})
farside_wrapper(mpicc C FARSIDE_CC ${CMAKE_C_COMPILER})
farside_wrapper(mpicxx C++ FARSIDE_CXX ${CMAKE_CXX_COMPILER})

# The library holds no Fortran, so the wrapper is installed even where there is no compiler yet.
set(fortran_compiler gfortran)
if(FARSIDE_FORTRAN_COMPILER)
  set(fortran_compiler ${FARSIDE_FORTRAN_COMPILER})
endif()
foreach(name oshfort mpifort)
  farside_wrapper(${name} Fortran FARSIDE_FC ${fortran_compiler}
    FLAGS ${fortran_flags} STATIC_FLAGS ${fortran_static_flags})
endforeach()
# The names that old makefiles use.
foreach(name mpif77 mpif90)
  file(CREATE_LINK mpifort ${FARSIDE_BIN_DIR}/${name} SYMBOLIC)
  install(FILES ${FARSIDE_BIN_DIR}/${name} DESTINATION bin)
endforeach()

# All that a wrapper may link.
add_custom_target(wrappers)
add_dependencies(wrappers farside farside_static mpi_abi mpi_abi_static mpi_fortran
                 mpi_fortran_static)
