# The part of ./dev that builds and checks the benchmarks' peers, whatever their language.
# shellcheck shell=bash

# The peers that need no more than the library does, and the packages that each of the others needs.
readonly PLAIN_PEERS=(bare-uring-echo bare-uring-http bare-epoll-echo thread-echo thread-pool-echo
  cache-line)
declare -rA PEER_PACKAGES=([libuv-echo]=libuv1-dev [asio-echo]=libasio-dev
  [h2o-http]="libh2o-evloop-dev libssl-dev")
readonly GO_PREFIX=${XDG_CACHE_HOME:-$HOME/.cache}/pinshard/go

# Puts the newest packaged Go on the path, or fails. Debian's is years behind conda-forge's, and an
# old runtime would be an unfair rival.
find_go() {
  if [[ ! -x $GO_PREFIX/bin/go ]] && command -v micromamba >/dev/null; then
    echo "Installing Go from conda-forge in $GO_PREFIX"
    micromamba create -y -q -p "$GO_PREFIX" --override-channels -c conda-forge go-nocgo \
      &>/dev/null || echo "dev: could not, so looking for another Go" >&2
  fi
  if [[ -x $GO_PREFIX/bin/go ]]; then PATH=$GO_PREFIX/bin:$PATH; fi
  command -v go >/dev/null || can_have golang-go
}

# Sees to it that there is a cargo, and Tokio for it to build on, or fails.
find_rust() {
  can_have librust-tokio-dev && { cargo --version &>/dev/null || can_have cargo; }
}

# need_cargo_command NAME PACKAGE: Debian's, if the toolchain in use lacks its own.
need_cargo_command() { cargo "$1" --version &>/dev/null || need "$2"; }

# Both tools find their settings from the working folder.
peer_go() { (cd bench/peers/go && CGO_ENABLED=0 go "$@"); }
peer_cargo() { (cd bench/peers/tokio && cargo "$@"); }

# leave_out FOLDER PEER LACK
leave_out() {
  echo "dev: leaving out $2, since $3 could not be installed" >&2
  rm -f "$1/bin/$2"
}

# enable_peer FOLDER PEER: installs a C++ peer's library and lets Meson find it, or fails.
enable_peer() {
  local packages
  read -ra packages <<<"${PEER_PACKAGES[$2]}"
  if ! can_have "${packages[@]}"; then
    leave_out "$1" "$2" "${packages[*]}"
    return 1
  fi
  ninja -C "$1" -t query "bench/peers/$2" &>/dev/null || meson setup --reconfigure "$1" >/dev/null
}

# build_peers [FOLDER]: builds every peer that can be had, in a folder that is already configured.
build_peers() {
  local folder=${1-build} peer peers=("${PLAIN_PEERS[@]}") output
  for peer in "${!PEER_PACKAGES[@]}"; do
    if enable_peer "$folder" "$peer"; then peers+=("$peer"); fi
  done
  compile "$folder" "${peers[@]/#/bench/peers/}"

  output=$(realpath "$folder/bench/peers")
  if find_go; then
    peer_go build -buildvcs=false -o "$output/go-peer"
    ln -sf ../bench/peers/go-peer "$folder/bin/"
  else
    leave_out "$folder" go-peer Go
  fi
  if find_rust; then
    peer_cargo build --quiet --release --target-dir "$output/cargo"
    ln -sf cargo/release/tokio-peer "$output/"
    ln -sf ../bench/peers/tokio-peer "$folder/bin/"
  else
    leave_out "$folder" tokio-peer "cargo or librust-tokio-dev"
  fi
}

need_peer_formatters() {
  find_go || die 1 "could not install Go"
  find_rust || die 1 "could not install cargo or librust-tokio-dev"
  need_cargo_command fmt rustfmt
}

format_peers() {
  need_peer_formatters
  gofmt -w bench/peers/go
  peer_cargo fmt
}

# lint_peers FOLDER: checks the Go and the Rust, and brings all the C++ into clang-tidy's view.
lint_peers() {
  local peer
  need_peer_formatters
  need_cargo_command clippy rust-clippy
  # An older gofmt succeeds whatever it finds.
  [[ -z $(gofmt -l bench/peers/go) ]] || die 1 "$(gofmt -d bench/peers/go)"
  peer_go vet
  peer_cargo fmt --check
  peer_cargo clippy --quiet --target-dir "$(realpath "$1")/bench/peers/cargo" -- -D warnings
  for peer in "${!PEER_PACKAGES[@]}"; do
    enable_peer "$1" "$peer"
  done
}
