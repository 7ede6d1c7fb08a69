# The part of ./dev that installs the packages which a verb lacks.
# shellcheck shell=bash

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

need() {
  local package missing=()
  if ! command -v dpkg-query >/dev/null; then
    die 1 "this is not Debian: install what it calls $*, and use Meson as docs/installing.md says"
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die 1 "packages are missing: as root, apt-get install ${missing[*]}"
  fi
  echo "Installing ${missing[*]}"
  as_root apt-get update -qq || true # One dead source need not stop the install.
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null ||
    die 1 "could not install ${missing[*]}: see the messages above"
}

# can_have PACKAGE...: as `need`, but it only answers whether they are now installed.
can_have() { (need "$@") 2>/dev/null; }

# The tools that test and check the dashboard, in the versions of package-lock.json.
need_node_modules() {
  command -v npm >/dev/null || need nodejs npm
  [[ node_modules/.package-lock.json -nt package-lock.json ]] && return
  echo "Installing the packages of package.json"
  npm ci --silent --ignore-scripts --no-audit --no-fund || die 1 "npm ci failed"
}

# need_server PACKAGE PROGRAM: Debian starts a server as a service, now and at every boot, and we
# want only its program. One that was there already is left as it is.
need_server() {
  if [[ -x /usr/sbin/$2 ]] || command -v "$2" >/dev/null; then return; fi
  need "$1"
  as_root /usr/sbin/invoke-rc.d --quiet "$2" stop || echo "dev: could not stop $2's service" >&2
  as_root /usr/sbin/update-rc.d "$2" disable || echo "dev: could not disable $2's service" >&2
}

need_postgresql() {
  compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || need_server postgresql postgresql
}
