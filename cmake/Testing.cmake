# How the tests share the machine.

enable_testing()

# farside_load(LOAD TEST...)
# tools/configure.sh gives ctest two slots for each core, and one more. The widest tests start first,
# so that those which sleep fill the gaps.
#
#   ALONE       the result depends on timing, or on what else runs on the machine
#   TWO_CORES   a job whose PEs spin, or the lab, whose processors spin for each other
#   ONE_CORE    mostly one process at a time, such as a compiler
#   SLEEPS      mostly waits out time limits, as that of a failed job
function(farside_load load)
  set(ALONE RUN_SERIAL ON COST 4)
  set(TWO_CORES PROCESSORS 4 COST 3)
  set(ONE_CORE PROCESSORS 2 COST 2)
  set(SLEEPS PROCESSORS 1 COST 1)
  if(FARSIDE_SANITIZE)
    set(SLEEPS ${ONE_CORE}) # Starting its jobs then takes as long as their sleep.
  endif()
  if(NOT load MATCHES "^(ALONE|TWO_CORES|ONE_CORE|SLEEPS)$")
    message(FATAL_ERROR "farside_load: '${load}' is no load.")
  endif()
  set_tests_properties(${ARGN} PROPERTIES ${${load}})
endfunction()

# For the ENVIRONMENT_MODIFICATION of tests that use libfabric.
set(libfabric_leaks
  "LSAN_OPTIONS=set:print_suppressions=0:suppressions='${PROJECT_SOURCE_DIR}/tests/ofi/libfabric_leaks.txt'")
