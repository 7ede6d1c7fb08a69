# The part of ./dev that chooses the compiler, and configures and builds a folder.
# shellcheck shell=bash

readonly GCC_PREFIX=${XDG_CACHE_HOME:-$HOME/.cache}/pinshard/gcc

# Never the environment's, because a CXX left over there is often an unsafe one.
compiler=clang++-19 linker=lld-19

# With paths relative to the checkout, every clone on a machine shares one cache.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
# The locale is in ccache's keys, so Python must not change it for the builds that it starts.
export PYTHONCOERCECLOCALE=0

# Makes GCC 14.4 or later the compiler: the one on the path, or else conda-forge's.
use_gcc() {
  local ours=$GCC_PREFIX/bin/x86_64-conda-linux-gnu-g++
  compiler=g++-14 linker=bfd
  "$compiler" -std=c++23 -E reactor/include/pinshard/reactor/detail/toolchain.hpp &>/dev/null && return
  if [[ ! -x $ours ]] && command -v micromamba >/dev/null; then
    echo "Installing GCC from conda-forge in $GCC_PREFIX"
    micromamba create -y -q -p "$GCC_PREFIX" --override-channels -c conda-forge gxx_linux-64=14 \
      >/dev/null || die 1 "could not install GCC: see the messages above"
  fi
  [[ -x $ours ]] || die 1 "there is no GCC 14.4: put such a g++-14 on the path, or micromamba to install one"
  # It then uses this system's headers and libraries, but still its own libstdc++. That is linked
  # in, since some tests run a program as a user who cannot read our cache.
  compiler="$ours --sysroot=/"
  export LDFLAGS="-static-libstdc++ -static-libgcc"
}

# configure FOLDER [MESON OPTIONS]: Meson itself runs again whenever its inputs change.
configure() {
  local folder=$1 log
  shift
  need "${LIBRARY_PACKAGES[@]}"
  [[ -f $folder/build.ninja ]] && return
  if ! log=$(CXX="ccache $compiler" CXX_LD=$linker meson setup "$folder" -Dwerror=true "$@" 2>&1); then
    rm -rf "${folder:?}/meson-private"
    die 1 "$(grep -m1 ERROR <<<"$log" || tail -n 1 <<<"$log")"
  fi
}

# enable FOLDER OPTION: once on, an option stays on, so that verbs do not undo each other's work.
enable() {
  grep -qix "$2 = true" "$1/meson-private/cmd_line.txt" || meson configure "$1" "-D$2=true" >/dev/null
}

# regenerate FOLDER: lets Meson catch up with changed options or files, quietly unless it fails.
regenerate() {
  local log
  log=$(ninja -C "$1" build.ninja 2>&1) || die 1 "$(grep -m1 ERROR <<<"$log" || echo "$log")"
}

# compile FOLDER PROGRAM...: also links each program into FOLDER/bin.
compile() {
  local folder=$1 program
  shift
  regenerate "$folder"
  mkdir -p "$folder/bin"
  if [[ -t 1 ]]; then
    ninja -C "$folder" "$@"
  else
    echo "Building in $folder/"
    ninja -C "$folder" "$@" | { grep -vE '^(\[[0-9]+/[0-9]+\] |ninja: (Entering|no work))' || true; }
  fi
  for program in "$@"; do
    [[ $program == *.a ]] || ln -sf "../$program" "$folder/bin/"
  done
}

configure_release() { configure build -Ddebug=true; }
