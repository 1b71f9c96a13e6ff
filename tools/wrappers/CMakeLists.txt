# farside_wrapper(NAME LANGUAGE VARIABLE COMPILER [FLAGS FLAG...] [STATIC_FLAGS FLAG...])
function(farside_wrapper name language variable compiler)
  cmake_parse_arguments(PARSE_ARGV 4 wrapper "" "" "FLAGS;STATIC_FLAGS")
  list(PREPEND wrapper_FLAGS ${program_flags})
  list(JOIN wrapper_FLAGS " " language_flags)
  list(JOIN wrapper_STATIC_FLAGS " " static_flags)
  # Either family links a hybrid program, which loads the other library only if it calls it.
  set(shared_libraries "'-Wl,--push-state,--as-needed' -lmpi_abi '-Wl,--pop-state' -lfarside")
  if(name MATCHES ^mpi)
    set(shared_libraries "-lmpi_abi '-Wl,--push-state,--as-needed' -lfarside '-Wl,--pop-state'")
  endif()
  get_property(network_libraries GLOBAL PROPERTY farside_built_in_libraries)
  configure_file(wrapper.in ${FARSIDE_BIN_DIR}/${name} @ONLY)
  install(PROGRAMS ${FARSIDE_BIN_DIR}/${name} DESTINATION bin)
endfunction()

farside_wrapper(oshcc C FARSIDE_CC ${CMAKE_C_COMPILER})
farside_wrapper(oshc++ C++ FARSIDE_CXX ${CMAKE_CXX_COMPILER})
farside_wrapper(mpicc C FARSIDE_CC ${CMAKE_C_COMPILER})
farside_wrapper(mpicxx C++ FARSIDE_CXX ${CMAKE_CXX_COMPILER})

# The library holds no Fortran, so the wrapper is installed even where there is no compiler yet.
find_program(FARSIDE_FORTRAN_COMPILER NAMES $ENV{FC} gfortran)
set(fortran_compiler gfortran)
if(FARSIDE_FORTRAN_COMPILER)
  set(fortran_compiler ${FARSIDE_FORTRAN_COMPILER})
endif()
farside_wrapper(oshfort Fortran FARSIDE_FC ${fortran_compiler}
  FLAGS ${fortran_flags} STATIC_FLAGS ${fortran_static_flags})

# All that a wrapper may link.
add_custom_target(wrappers)
add_dependencies(wrappers farside farside_static mpi_abi mpi_abi_static)
