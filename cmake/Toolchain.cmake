# Compiler flags and output folders that every target shares.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
elseif(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O3) # The choice of a type is the other project's.
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# The build tree has the shape of an install, so the wrappers work in both.
set(FARSIDE_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(FARSIDE_LIB_DIR ${PROJECT_BINARY_DIR}/lib)
set(FARSIDE_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include)

find_program(FARSIDE_FORTRAN_COMPILER NAMES $ENV{FC} gfortran)

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

add_compile_definitions(FARSIDE_VERSION="${PROJECT_VERSION}")
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow>")
if(FARSIDE_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-Werror>)
endif()
if(FARSIDE_SANITIZE)
  add_compile_options(-fsanitize=${FARSIDE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${FARSIDE_SANITIZE})
endif()
# For code outside libfarside.so that uses the core's classes, whose type information it hides.
set(FARSIDE_CORE_USER_FLAGS "")
if(FARSIDE_SANITIZE MATCHES undefined)
  set(FARSIDE_CORE_USER_FLAGS -fno-sanitize=vptr)
endif()
if(FARSIDE_SANITIZE MATCHES thread)
  # GCC warns at every fence that ThreadSanitizer ignores it. That can add a report, but hide none.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()

# farside_layer(NAME SOURCES... [USES LAYER...])
# One folder of the core, as objects that the shared library, the archive and the tests all take.
# `farside_NAME_archive` gives a program the layer and those below it.
function(farside_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" USES)
  add_library(farside_${name} OBJECT ${layer_UNPARSED_ARGUMENTS})
  farside_core_flags(farside_${name})

  add_library(farside_${name}_archive STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:farside_${name}>)
  target_include_directories(farside_${name}_archive INTERFACE ${PROJECT_SOURCE_DIR})
  list(TRANSFORM layer_USES REPLACE "(.+)" "farside_\\1_archive")
  target_link_libraries(farside_${name}_archive PUBLIC ${layer_USES} Threads::Threads)
endfunction()

function(farside_core_flags target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${FARSIDE_INCLUDE_DIR})
  # A lazily bound call writes to the executable's data, which is read-only while it is being shared.
  target_compile_options(${target} PRIVATE -fno-plt -fno-semantic-interposition)
  if(FARSIDE_VISIBILITY)
    set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden
                                               VISIBILITY_INLINES_HIDDEN ON)
  endif()
endfunction()

# farside_report_exhaustion(LIBRARY)
# Gives the library's code the personality routine of base/personality.cpp. An archive has its
# symbols renamed, because a linker option would cover the program too.
function(farside_report_exhaustion library)
  set(usual __gxx_personality_v0)
  get_target_property(type ${library} TYPE)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" build)
  if(NOT type STREQUAL STATIC_LIBRARY)
    target_link_options(${library} PRIVATE LINKER:--wrap=${usual})
  elseif(CMAKE_INTERPROCEDURAL_OPTIMIZATION OR CMAKE_INTERPROCEDURAL_OPTIMIZATION_${build}
         OR "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build}}" MATCHES -flto)
    return() # objcopy needs machine code.
  else()
    # Frames name the routine through a pointer, which would be merged with the program's.
    add_custom_command(TARGET ${library} POST_BUILD
      COMMAND ${CMAKE_OBJCOPY} --redefine-sym ${usual}=__wrap_${usual}
              --redefine-sym DW.ref.${usual}=DW.ref.__wrap_${usual}
              --redefine-sym __real_${usual}=${usual} $<TARGET_FILE:${library}> VERBATIM)
  endif()
  target_sources(${library} PRIVATE $<TARGET_OBJECTS:farside_personality>)
endfunction()
