#!/usr/bin/env bash
# Gets Farside from its .deb or from a git URL, and builds and runs examples as an ordinary user.
# Usage, as root in a mount namespace of its own: install_and_use.sh deb|git BUILD_FOLDER
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..") build=$2
export UCX_NET_DEVICES=lo
umask 022

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
mkdir "$work/home"
cp -r "$root"/tests/package/project/* "$root"/examples/*.{c*,f90} \
  "$root"/tests/races/programs/{shmem_races.c,cases.h} "$work/home"
cd "$work/home"
chown -R 65534:65534 .

as_user() {
  setpriv --reuid 65534 --regid 65534 --clear-groups env -i HOME="$PWD" UCX_NET_DEVICES=lo \
    PATH="$user_path" "$@"
}
user_path=/usr/local/bin:/usr/bin:/bin

# build_project TESTS CMAKE_OPTION...
build_project() {
  rm -rf b
  as_user cmake -S . -B b -G Ninja --log-level=WARNING "${@:2}"
  as_user cmake --build b --parallel "$(nproc)" | tail -n 20
  as_user ctest --test-dir b --output-on-failure --timeout 60 | tee "$work/log"
  grep -q " 0 tests failed out of $1\$" "$work/log"
  [[ $(ldd b/shared) == *libfarside.so.1* && $(ldd b/static) != *libfarside* ]]
  [[ $(ldd b/shared) != *libfarside-fortran* ]]
  [[ $(readelf --dynamic b/fully_static) != *NEEDED* ]]
}

greets() { [[ $(as_user oshrun -n 2 "$@") == *"PE 1 of 2 was greeted by PE 0"* ]]; }

use_prefix() {
  user_path=$1/bin:$user_path
  build_project 9
  [[ $(ldd b/found_mpi) == *"$1/lib/libmpi_abi.so.1"* ]]

  as_user oshcc hello.c -o hello
  greets --profile ./hello
  [[ -s hello-profile.html ]]
  rm hello-profile.html
  greets --shuffle=1 ./hello
  as_user oshc++ -std=c++20 histogram.cpp -o histogram
  [[ $(as_user oshrun -n 3 ./histogram) == "200 squares end in 6, and 0 in 7" ]]
  as_user oshfort inbox.f90 -o inbox
  [[ $(as_user oshrun -n 2 ./inbox) == "The sum is 30" ]]

  for static in '' --static; do
    read -ra flags < <(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config $static --cflags --libs farside)
    as_user cc $static hello.c "${flags[@]}" -o hello
    greets ./hello
  done
  local pc=$1/lib/pkgconfig/farside.pc
  read -ra flags < <(pkg-config --libs "$pc")
  as_user gfortran -I"$(pkg-config --variable=fmoddir "$pc")" inbox.f90 "${flags[@]}" -o inbox
  [[ $(as_user oshrun -n 2 ./inbox) == "The sum is 30" ]]
  greets --transport ucx -x UCX_TLS=tcp,self ./hello 2>"$work/log" && return 1
  grep -q 'fully static' "$work/log"
  as_user oshrun -n 2 --transport ucx -x UCX_TLS=tcp,self b/static
  [[ -s $1/share/man/man1/mpicc.1 && -s $1/share/doc/farside/LICENSE ]]
}

from_deb() {
  cpack --config "$build/CPackConfig.cmake" -B "$work/package"
  # dpkg sees the system's packages, and so any conflict with them, but changes only copies.
  for peer in openmpi-bin mpich; do dpkg-query --status $peer >/dev/null; done
  mkdir -p "$work"/dpkg/{info,updates}
  cp /var/lib/dpkg/{status,diversions} "$work/dpkg"
  cp /var/lib/dpkg/info/{format,*.list} "$work/dpkg/info"
  mount -t tmpfs -o mode=755 none /opt
  dpkg-deb --contents "$work"/package/*.deb >"$work/log"
  grep -v ' \./opt/\(farside/\|$\)' "$work/log" && return 1
  PATH=$PATH:/usr/sbin:/sbin dpkg --admindir="$work/dpkg" --log="$work/log" --no-triggers \
    --install "$work"/package/*.deb
  (use_prefix /opt/farside)

  mv /opt/farside /opt/moved
  use_prefix /opt/moved
}

from_git() {
  local git=(git --git-dir="$work/farside.git" --work-tree="$root" -c user.name=test
    -c user.email=test@localhost)
  git init --quiet --bare --initial-branch=main "$work/farside.git"
  "${git[@]}" add --all
  "${git[@]}" commit --quiet --message=Farside
  chown -R 65534:65534 "$work/farside.git"

  local reuse=$work/reuse_objects.py fetched=$PWD/b/_deps/farside type
  install "$root/tests/package/reuse_objects.py" "$reuse"
  mkdir "$work/objects"
  "$reuse" save "$work/objects" "$root" "$build"
  type=$(sed -n 's/^CMAKE_BUILD_TYPE:[A-Z]*=//p' "$build/CMakeCache.txt")
  # The count of tests shows that none is Farside's.
  build_project 8 -DGIT_URL="file://$work/farside.git" -DCMAKE_BUILD_TYPE="$type" \
    -DCMAKE_{C,CXX}_COMPILER_LAUNCHER="$reuse;launch;$work/objects;$fetched-src;$fetched-build" \
    -DFARSIDE_WITHOUT='verbs;udapl;ucx;ofi;pmix'
  as_user b/_deps/farside-build/bin/oshrun -n 2 --transport verbs b/fully_static 2>"$work/log" &&
    return 1
  grep -q 'this fully static program was linked without it' "$work/log"
}

if [[ $1 == deb ]]; then from_deb; else from_git; fi
