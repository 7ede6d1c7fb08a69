"""Works out what a Debian machine would have if it had installed nothing but certain packages."""

import re
import subprocess
from pathlib import Path

import pytest

from .installation import run

# As if nothing were installed, and without writing apt's caches.
_BARE = ["-oDir::State::status=/dev/null", "-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache="]


def packages_brought_by(*wanted):
    """Each of `wanted` is a name, or the path of a .deb."""
    if not run("apt-get", "indextargets", "--format", "$(FILENAME)").strip():
        pytest.skip("apt has no lists of packages: run apt-get update")
    plan = run("apt-get", "install", "--simulate", "--no-install-recommends", *_BARE, *wanted)
    return set(re.findall(r"^Inst (\S+)", plan, re.MULTILINE))


def files_outside(packages, files):
    """Those of `files` that are in none of `packages`, as they are installed here."""
    listing = subprocess.run(["dpkg-query", "-L", *packages], capture_output=True, text=True).stdout
    owned = {_in_real_folder(Path(line)) for line in listing.splitlines() if line.startswith("/")}
    # A link, such as libfmt.so, is in another package than its target, and both are needed.
    needed = {form for file in files for form in (_in_real_folder(file), file.resolve())}
    return needed - owned


def _in_real_folder(file):
    return file.parent.resolve() / file.name
