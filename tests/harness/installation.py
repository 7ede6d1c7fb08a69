"""Installed copies of pinshard, and the tools that build against them."""

import os
import shlex
import subprocess
from pathlib import Path

from .processes import DIE_WITH_PARENT
from .programs import BUILD

# Only a hang takes this long, even with nothing in ccache.
BUILD_PATIENCE_S = 1000


def run(*command, cwd=None, env=None, code=0):
    """Runs a tool to its end, requires `code`, and gives all that it printed."""
    ended = subprocess.run(
        [*DIE_WITH_PARENT, *map(str, command)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        cwd=cwd,
        env=os.environ | (env or {}),
        timeout=BUILD_PATIENCE_S,
    )
    assert ended.returncode == code, f"{command} gave {ended.returncode}:\n{ended.stdout[-6000:]}"
    return ended.stdout


class Installation:
    """The copy that is somewhere below `root`. A `staged` one was installed there by DESTDIR."""

    def __init__(self, root: Path, *, staged=False):
        self.root = root
        (package_file,) = root.rglob("pinshard.pc")
        (self.headers,) = root.rglob("include/pinshard")
        self.prefix = self.headers.parents[1]
        self.programs = {path.name: path for path in self.prefix.glob("bin/*")}
        self._environment = {"PKG_CONFIG_PATH": str(package_file.parent)}
        if staged:
            self._environment["PKG_CONFIG_SYSROOT_DIR"] = str(root)
        self.compile_flags = self.pkg_config("--cflags")

    def pkg_config(self, *questions, package="pinshard"):
        return shlex.split(run("pkg-config", *questions, package, env=self._environment))


def install_the_build(root):
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)
    return Installation(root, staged=True)
