farside_layer(base
  application.cpp
  bulletin.cpp
  call_site.cpp
  counters.cpp
  diagnostics.cpp
  launcher_signs.cpp
  long_wait.cpp
  light_mutex.cpp
  machine.cpp
  misspelt_settings.cpp
  pmi_client.cpp
  pmi_socket.cpp
  pmi_wire.cpp
  process_manager.cpp
  settings.cpp
  spelling.cpp
  static_components.cpp
  subprocess.cpp
  text.cpp
  waiting.cpp)

# No part of the layer: see farside_report_exhaustion.
foreach(part personality module_exhaustion)
  add_library(farside_${part} OBJECT ${part}.cpp)
  farside_core_flags(farside_${part})
  farside_without_lto(farside_${part})
endforeach()

include(${PROJECT_SOURCE_DIR}/cmake/Components.cmake)

find_package(PkgConfig REQUIRED)
pkg_check_modules(PMIX QUIET pmix)
farside_component(pmix PACKAGES "libpmix-dev 3.2 or later"
  HEADERS pmix.h MACROS PMIX_GET_REFRESH_CACHE
  LIBRARIES pmix HINTS ${PMIX_INCLUDE_DIRS} ${PMIX_LIBRARY_DIRS}
  SOURCES pmix/client.cpp)
