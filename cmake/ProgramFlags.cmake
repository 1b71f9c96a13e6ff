# What a user's program is built with. The wrappers, the CMake targets and farside.pc share these.

set(program_flags -pthread)
if(FARSIDE_SANITIZE)
  list(APPEND program_flags -fsanitize=${FARSIDE_SANITIZE})
endif()

set(fortran_flags -fcray-pointer -fallow-argument-mismatch)

# Where shmem.mod is, under the prefix. gfortran searches -I before -J, and so would prefer it to a
# program's own module of that name. It searches -fintrinsic-modules-path last.
set(fortran_module_dir include/farside/fortran)

# libgfortran refers to these weakly. A static link that has threads but lacks one crashes at exit.
set(fortran_static_flags
  cond_broadcast cond_destroy cond_init cond_wait create getspecific join key_create key_delete
  mutex_destroy mutex_init mutex_lock mutex_trylock mutex_unlock once self setspecific
  rwlock_destroy rwlock_init rwlock_rdlock rwlock_tryrdlock rwlock_trywrlock rwlock_unlock
  rwlock_wrlock)
list(TRANSFORM fortran_static_flags PREPEND -Wl,-u,pthread_)

# For `--check`. GCC takes its options from tools/check/check.specs.
set(check_clang_flags -fsanitize=thread -fno-sanitize-link-runtime
  "SHELL:-mllvm -tsan-distinguish-volatile" "SHELL:-mllvm -tsan-instrument-func-entry-exit=0"
  -fno-plt
  -Wno-unused-command-line-argument)
# The last two are `new` and `new[]`.
set(check_link_flags memcpy memmove memset malloc calloc realloc _Znwm _Znam)
list(JOIN check_link_flags ",--wrap=" check_link_flags)
string(PREPEND check_link_flags -Wl,--wrap=)
