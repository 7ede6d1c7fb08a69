"""A plain Meson build asks for and builds no more than the user wants."""

import json

import pytest

from harness.installation import run
from harness.programs import CHECKOUT

LIBRARIES = {"pinshard-reactor", "pinshard-sched", "pinshard-net", "pinshard-simulation"}
PARTS_OF_NET = {"dpdk-device"}


def set_up(folder, *options):
    """Gives the names of the targets that a plain `meson compile` builds, and what Meson said."""
    log = run("meson", "setup", folder, CHECKOUT, *options)
    targets = json.loads(run("meson", "introspect", "--targets", folder))
    return {each["name"] for each in targets if each["build_by_default"]} - PARTS_OF_NET, log


def test_a_plain_build_is_only_what_gets_installed(tmp_path):
    targets, _ = set_up(tmp_path)
    assert targets == LIBRARIES | {"pinshard", "pinshard-echo", "pinshard-lab"}


def test_without_the_programs_nothing_of_theirs_is_looked_for(tmp_path):
    targets, log = set_up(tmp_path, "-Dprograms=disabled")
    assert targets == LIBRARIES
    for lookup in ("Library mimalloc", "libpq", "Program python", "libuv"):
        assert lookup not in log


REFUSALS = {
    "-Ddefault_library=shared": "pinshard has only static libraries",
    "-Dprograms=disabled -Dtests=true": "the tests and the benchmarks need the programs",
}


@pytest.mark.parametrize("options", REFUSALS)
def test_what_cannot_be_built_is_refused(tmp_path, options):
    assert REFUSALS[options] in run("meson", "setup", tmp_path, CHECKOUT, *options.split(), code=1)
