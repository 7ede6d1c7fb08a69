"""The manual's examples work against an installed copy, and its links lead somewhere."""

import re
import subprocess
from http.client import HTTPConnection

import pytest

from harness.clients import echoes
from harness.installation import run
from harness.manual import README, examples_in
from harness.programs import CHECKOUT

PAGES = [README, *sorted(CHECKOUT.glob("docs/**/*.md"))]
TUTORIAL = CHECKOUT / "docs" / "tutorial.md"
# The tutorial's are files that include each other, and have a test of their own.
EXAMPLES = {
    place: source for page in PAGES if page != TUTORIAL for place, source in examples_in(page)
}


def prose_of(page):
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def links_of(page):
    """The file and the anchor of each link within the project."""
    for target in re.findall(r"\]\(([^):]+)\)", prose_of(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for file, anchor in links_of(page):
        assert file.exists()
        assert not anchor or anchor in anchors_of(file), f"{file.name}#{anchor}"


def test_each_page_can_be_reached_from_the_readme():
    reached = [README]
    for page in reached:
        reached += {file for file, _ in links_of(page) if file in PAGES and file not in reached}
    assert set(reached) == set(PAGES)


def test_the_reference_lists_each_header_that_users_include():
    listed = set(re.findall(r"`(\w+/\w+\.hpp)`", prose_of(CHECKOUT / "docs" / "reference.md")))
    headers = CHECKOUT.glob("*/include/pinshard/*/*.hpp")
    assert listed == {f"{header.parent.name}/{header.name}" for header in headers}


def answer_from(server, method, path):
    client = HTTPConnection("127.0.0.1", server.port, timeout=30)
    client.request(method, path)
    answer = client.getresponse()
    return answer.status, answer.read().decode()


def test_each_step_of_the_tutorial_does_what_it_says(installation, serve, tmp_path):
    flags = installation.pkg_config("--cflags", "--libs", package="pinshard-simulation")
    programs = []
    for _, source in examples_in(TUTORIAL):
        name = source.split()[1]  # from the comment that opens it
        (tmp_path / name).write_text(source)
        if name.endswith(".cpp"):
            programs.append(tmp_path / f"step-{len(programs)}")
            strictly = ["clang++-19", "-Wall", "-Wextra", "-Werror"]
            run(
                *strictly, name, "-o", programs[-1], *flags, "-lgtest_main", "-lgtest", cwd=tmp_path
            )
    echo, unsharded, sharded, test = programs

    assert echoes(serve(echo).connect())
    assert answer_from(serve(unsharded), "POST", "/votes/tea") == (200, "tea is vote 1\n")
    server = serve(sharded, "--shards", 2)
    answers = [answer_from(server, "POST", f"/votes/{each}") for each in ("tea", "tea", "coffee")]
    assert answers == [(200, "1"), (200, "2"), (200, "1")]
    assert answer_from(server, "GET", "/votes") == (200, "3")
    assert answer_from(server, "POST", "/votes/" + "a" * 65)[0] == 400
    assert "[  PASSED  ] 1 test" in run(test)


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
