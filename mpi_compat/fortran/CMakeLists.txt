# MPI for Fortran. It is a library of its own, which calls C's public names, so that libmpi_abi holds
# only the ABI and a profiling tool in C sees Fortran programs too. For the first reason it also has
# what MPI 3.0 removed, in both languages.
set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
farside_generate(generate_mpi_fortran.py ${generated_dir})
farside_bindings(mpi_fortran ${generated_dir})
# The entries only pass their arguments on, and every kind of procedure comes as one type.
target_compile_options(mpi_fortran_entries PRIVATE -O1 -Wno-cast-function-type)

add_library(mpi_fortran_layer OBJECT
  callbacks.cpp conventions.cpp removed.cpp sections.cpp teams.cpp)
farside_core_flags(mpi_fortran_layer)

farside_libraries(mpi_fortran mpi_fortran_layer)
target_sources(mpi_fortran PRIVATE plug_ins.cpp)
farside_core_flags(mpi_fortran)
target_link_libraries(mpi_fortran PRIVATE mpi_abi ${CMAKE_DL_LIBS})
target_link_libraries(mpi_fortran_static PUBLIC mpi_abi_static)
set_target_properties(mpi_fortran PROPERTIES
  VERSION 1.0.0 BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
if(FARSIDE_VISIBILITY)
  target_link_options(mpi_fortran PRIVATE LINKER:--version-script=${generated_dir}/hiding.map)
endif()

farside_fortran_modules(mpi_fortran ${FARSIDE_INCLUDE_DIR} MODULES farside_mpi mpi mpi_f08
  SOURCES ${generated_dir}/mpi.f90 ${generated_dir}/mpi_f08.f90)
