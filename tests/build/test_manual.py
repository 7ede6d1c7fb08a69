"""The documented examples work against an installed copy."""

import re
import subprocess

import pytest

from harness.manual import README, examples_in
from harness.programs import CHECKOUT

EXAMPLES = {
    place: source
    for page in [README, *sorted(CHECKOUT.glob("docs/**/*.md"))]
    for place, source in examples_in(page)
}


def test_the_manuals_simulation_finds_its_bug_by_a_seed_and_passes_with_its_fix(
    installation, launch, tmp_path
):
    page = CHECKOUT / "docs" / "simulation.md"
    ((_, source),) = examples_in(page)
    (fix,) = re.findall(r"```text\n(  const bool sold = .*\n)```", page.read_text())
    flags = installation.pkg_config("--cflags", "--libs", package="pinshard-simulation")

    def build(name, text):
        (tmp_path / f"{name}.cpp").write_text(text)
        command = ["clang++-19", f"{name}.cpp", "-o", name, *flags, "-lgtest_main", "-lgtest"]
        subprocess.run(command, cwd=tmp_path, check=True, timeout=300)
        return tmp_path / name

    def failure_in(run):
        output = run.expect_exit(1).output
        assert "[       OK ] shop.sends_a_silent_buyer_away_after_an_hour" in output
        return re.search(r"Which is: 2\n(?s:.*)(Seed (\d+) failed after .*)", output)

    buggy = build("buggy", source)
    found = failure_in(launch(buggy))
    assert int(found[2]) > 1
    assert failure_in(launch(buggy, env={"PINSHARD_SIMULATION_SEED": found[2]}))[1] == found[1]
    launch(build("fixed", re.sub(r"  const bool sold = .*\n.*\n", fix, source))).expect_exit(0)


@pytest.mark.parametrize("place", EXAMPLES)
def test_each_documented_example_compiles_without_warnings(installation, check_syntax, place):
    check_syntax(EXAMPLES[place], *installation.compile_flags).expect_exit(0)
