farside_layer(base
  counters.cpp
  diagnostics.cpp
  launcher_signs.cpp
  machine.cpp
  pmi_client.cpp
  pmi_wire.cpp
  process_manager.cpp
  settings.cpp
  text.cpp
  waiting.cpp)

include(${PROJECT_SOURCE_DIR}/cmake/Components.cmake)

find_package(PkgConfig REQUIRED)
pkg_check_modules(PMIX QUIET pmix)
farside_component(pmix PACKAGES libpmix-dev
  HEADERS pmix.h LIBRARIES pmix HINTS ${PMIX_INCLUDE_DIRS} ${PMIX_LIBRARY_DIRS}
  SOURCES pmix/client.cpp)
