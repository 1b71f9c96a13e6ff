# How other projects find Farside: the CMake package, FetchContent's targets, farside.pc and the .deb.

include(CMakePackageConfigHelpers)

get_property(network_libraries GLOBAL PROPERTY farside_built_in_libraries)
list(TRANSFORM fortran_static_flags REPLACE "(.+)" "$<$<LINK_LANGUAGE:Fortran>:\\1>"
     OUTPUT_VARIABLE fortran_static_options)
list(JOIN program_flags " " program_words)

set(package_dir ${FARSIDE_LIB_DIR}/cmake/Farside)
configure_file(cmake/FarsideConfig.cmake.in ${package_dir}/FarsideConfig.cmake @ONLY)
# No release breaks a program that was written for an earlier one.
write_basic_package_version_file(${package_dir}/FarsideConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion)
configure_file(cmake/farside.pc.in ${FARSIDE_LIB_DIR}/pkgconfig/farside.pc @ONLY)
install(DIRECTORY ${FARSIDE_LIB_DIR}/cmake ${FARSIDE_LIB_DIR}/pkgconfig DESTINATION lib)
install(FILES LICENSE README.md DESTINATION share/doc/farside)
install(DIRECTORY docs DESTINATION share/doc/farside PATTERN man EXCLUDE)
install(DIRECTORY examples DESTINATION share/doc/farside PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY docs/man/ DESTINATION share/man/man1)

if(NOT PROJECT_IS_TOP_LEVEL)
  # farside_offer(PUBLIC_NAME TARGET...)
  function(farside_offer name)
    set_target_properties(Farside::${name} PROPERTIES IMPORTED_GLOBAL TRUE)
    add_dependencies(Farside::${name} ${ARGN})
  endfunction()

  include(${package_dir}/FarsideConfig.cmake)
  farside_offer(shmem farside farside-fortran)
  farside_offer(shmem_static farside_static farside-fortran_static)
  farside_offer(shmem_fully_static farside_static farside-fortran_static)
  farside_offer(mpi mpi_abi)
  farside_offer(mpi_fortran mpi_fortran)
  farside_offer(check farside-check)
  farside_offer(oshrun oshrun)
  return()
endif()

# A prefix of its own, since Open MPI and MPICH have programs and headers with the same names.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGING_INSTALL_PREFIX /opt/farside)
set(CPACK_PACKAGE_NAME farside)
set(CPACK_PACKAGE_CONTACT "The Farside contributors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "OpenSHMEM 1.6 library with an MPI layer")
set(CPACK_PACKAGE_DESCRIPTION
    "Libraries, headers, compiler wrappers and a launcher. Put /opt/farside/bin on the PATH.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, binutils, ibverbs-providers")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS gfortran)
include(CPack)
