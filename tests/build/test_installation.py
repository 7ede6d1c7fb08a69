"""An installed copy is all that a user needs, and the documented examples work against it."""

import re
import subprocess

import pytest

from harness.clients import echoes
from harness.programs import CHECKOUT, CLI, ECHO, project_version

README = CHECKOUT / "README.md"
CPP_BLOCK = re.compile(r"^( *)```cpp\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


def examples_in(page):
    """Each C++ block, by its file and line."""
    text = page.read_text()
    for block in CPP_BLOCK.finditer(text):
        line = text.count("\n", 0, block.start()) + 1
        yield f"{page.relative_to(CHECKOUT)}:{line}", block[2]


EXAMPLES = {
    place: source
    for page in [README, *sorted(CHECKOUT.glob("docs/**/*.md"))]
    for place, source in examples_in(page)
}


def test_the_readmes_first_example_builds_outside_the_checkout_and_echoes(
    installation, launch, serve, tmp_path
):
    _, source = next(examples_in(README))
    (tmp_path / "echo.cpp").write_text(source)
    flags = installation.pkg_config("--cflags", "--libs")
    launch("clang++-19", "-O2", "echo.cpp", "-o", "echo", *flags, cwd=tmp_path).expect_exit(0)
    assert echoes(serve(tmp_path / "echo").connect())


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


DANGLING_TASK = """
#include <pinshard/net/app.hpp>
using namespace pinshard;

int main(int argc, char** argv) {
  return run_app(argc, argv, [](app&) {
    return with_group([](group& all) -> task<> {
      int gone_with_the_body = 0;
      co_await yield().or_fail();
      all.spawn([&] { ++gone_with_the_body; });
    });
  });
}
"""


def test_a_users_sanitizer_sees_through_the_pool_of_a_release_build(installation, tmp_path):
    (tmp_path / "dangling.cpp").write_text(DANGLING_TASK)
    flags = installation.pkg_config("--cflags", "--libs")
    build = ["clang++-19", "-fsanitize=address", "dangling.cpp", "-o", "dangling", *flags]
    subprocess.run(build, cwd=tmp_path, check=True, timeout=300)
    run = subprocess.run([tmp_path / "dangling"], capture_output=True, text=True, timeout=60)
    assert "heap-use-after-free" in run.stderr


@pytest.mark.parametrize("place", EXAMPLES)
def test_each_documented_example_compiles_without_warnings(installation, check_syntax, place):
    check_syntax(EXAMPLES[place], *installation.compile_flags).expect_exit(0)


def test_the_programs_are_installed_and_nothing_from_the_tests(installation, serve):
    programs = {path.name: path for path in installation.root.rglob("bin/*")}
    assert set(programs) == {"pinshard", "pinshard-echo", "pinshard-lab"}
    assert echoes(serve(programs["pinshard-echo"]).connect())


def test_pkg_config_gives_the_projects_version(installation):
    assert installation.pkg_config("--modversion") == [project_version()]


@pytest.mark.parametrize("program", [ECHO, CLI], ids=lambda path: path.name)
def test_the_programs_allocate_with_mimalloc(launch, program):
    run = launch("env", "LD_DEBUG=bindings", "LD_BIND_NOW=1", program, "--version")
    bindings = re.findall(r" to (\S+) \[\d+\]: normal symbol `(\w+)'", run.expect_exit(0).log)
    operator_new = "_Znwm"
    for wanted in ("malloc", operator_new):
        providers = {library for library, symbol in bindings if symbol == wanted}
        assert providers and all("libmimalloc" in library for library in providers), wanted
