"""./dev package makes a source archive, and from it a Debian package that is all a user needs."""

import json
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from harness import debian
from harness.clients import echoes
from harness.installation import Installation, run
from harness.lab import Asking
from harness.programs import BUILD, CHECKOUT, project_version

NAME = f"pinshard-{project_version()}"


@pytest.fixture(scope="module")
def dist(repository, tmp_path_factory):
    checkout = tmp_path_factory.mktemp("a checkout")
    run("git", "clone", repository, checkout)
    run(checkout / "dev", "package")
    assert not run("git", "status", "--porcelain", cwd=checkout)
    return checkout / "dist"


@pytest.fixture(scope="module")
def package(dist):
    (file,) = dist.glob(f"pinshard_{project_version()}_*.deb")
    return file


@pytest.fixture(scope="module")
def unpacked(package, tmp_path_factory):
    root = tmp_path_factory.mktemp("unpacked")
    run("dpkg-deb", "--extract", package, root)
    return Installation(root)


@pytest.fixture(scope="module")
def echo(unpacked, new_project):
    """Beside it is link.d, which lists what the linker read."""
    project = new_project()
    flags = [*unpacked.pkg_config("--cflags", "--libs"), "-Wl,--dependency-file=link.d"]
    run("clang++-19", "echo.cpp", "-o", "echo", *flags, cwd=project)
    return project / "echo"


@pytest.fixture
def package_again(repository, tmp_path):
    """Runs ./dev package in another clone as far as the archive, and gives what it said."""
    run("git", "clone", repository, tmp_path)
    tool = tmp_path / "build/dpkg-buildpackage"
    tool.parent.mkdir()
    tool.write_text("#!/bin/sh\ngrep Maintainer debian/control\nexit 1\n")
    tool.chmod(0o755)
    script = 'umask 077 && PATH="$PWD/build:$PATH" ./dev package'
    return lambda **env: run("sh", "-c", script, cwd=tmp_path, env=env, code=1)


def test_the_archive_holds_the_commit_and_nothing_else(dist, repository):
    with tarfile.open(dist / f"{NAME}.tar.gz") as archive:
        files = {member.name for member in archive if not member.isdir()}
    committed = run("git", "ls-tree", "-r", "--name-only", "HEAD", cwd=repository).splitlines()
    assert files == {f"{NAME}/{file}" for file in committed}


def test_a_commit_gives_the_same_archive_whatever_else_differs(dist, package_again, tmp_path):
    (tmp_path / "README.md").write_text("changed")
    run("git", "config", "tar.umask", "077", cwd=tmp_path)
    assert "leaving out the changes that are not committed" in package_again(TZ="UTC-9")
    run("cmp", dist / f"{NAME}.tar.gz", tmp_path / "dist" / f"{NAME}.tar.gz")


def test_the_maintainer_is_whoever_builds_it_or_else_the_project(package, package_again):
    assert run("dpkg-deb", "--field", package, "Maintainer") == "pinshard\n"
    said = package_again(DEBFULLNAME="builds", DEBEMAIL="builds@example.org")
    assert "its log ends with:\nMaintainer: builds <builds@example.org>\n" in said


def test_packaging_without_git_is_refused(package_again, tmp_path):
    shutil.rmtree(tmp_path / ".git")
    assert "this folder is not a git checkout" in package_again()


def test_the_package_is_compiled_exactly_as_the_tested_build_is(dist):
    def arguments(command):
        return command.partition("clang++-19 ")[2]

    tested = json.loads((BUILD / "compile_commands.json").read_text())
    log = (dist / "build.log").read_text().splitlines()
    compiled = {arguments(line) for line in log if " -c ../" in line}
    assert compiled and compiled <= {arguments(entry["command"]) for entry in tested}


def test_the_readmes_example_echoes(echo, serve):
    assert echoes(serve(echo).connect())


def test_the_dependencies_bring_every_file_that_a_users_build_and_the_programs_read(
    package, unpacked, echo
):
    every_header = [f"--include={header}" for header in unpacked.headers.rglob("*.hpp")]
    modules = [word for word in unpacked.pkg_config("--print-requires") if word[0].isalpha()]
    lists = [
        run("clang++-19", "-M", *unpacked.compile_flags, *every_header, echo.with_suffix(".cpp")),
        (echo.parent / "link.d").read_text(),
        run("pkg-config", "--path", *modules),
        run("ldd", echo, *unpacked.programs.values()),
    ]
    read = {
        Path(path) for text in lists for path in re.findall(r"(?<!\S)/(?:usr|lib)[^\s:]+", text)
    }
    read |= {Path("/usr/bin/clang++-19"), Path("/usr/bin/pkgconf")}
    assert {"core.h", "liburing.so", "hwloc.pc", "libc.so.6"} <= {path.name for path in read}
    packages = debian.packages_brought_by(package)
    assert not debian.files_outside(packages, read)
    assert any(name.startswith("librte-net-tap") for name in packages)


def test_the_programs_run_from_any_folder(unpacked, serve, launch, tmp_path):
    server = serve(unpacked.programs["pinshard-echo"], cwd=tmp_path)
    plan = [f"tcp://127.0.0.1:{server.port}", "--connections", "2", "--duration", "100ms"]
    launch(unpacked.programs["pinshard"], "load", *plan, cwd=tmp_path).expect_exit(0)


def test_the_lab_serves_its_whole_dashboard_from_any_folder(unpacked, serve, tmp_path):
    lab = serve(unpacked.programs["pinshard-lab"], cwd=tmp_path)
    _, page = Asking(lab, "/", {}, accept="text/html").reply()
    folder = CHECKOUT / "apps/lab/dashboard"
    for part in [folder / "style.css", *folder.glob("*.js")]:
        assert b"\n".join(part.read_bytes().splitlines()[-5:]) in page, part


def test_the_programs_and_the_libraries_are_stripped(unpacked):
    libraries = list(unpacked.root.rglob("*.a"))
    assert len(libraries) == 4
    for file in [*libraries, *unpacked.programs.values()]:
        assert ".debug_info" not in run("readelf", "--sections", "--wide", file), file


def test_the_manual_and_cmakes_files_are_there(unpacked):
    manual = unpacked.prefix / "share/doc/pinshard"
    for page in [CHECKOUT / "README.md", *CHECKOUT.glob("docs/**/*.md")]:
        assert (manual / page.relative_to(CHECKOUT)).read_bytes() == page.read_bytes()
    assert len(list(unpacked.prefix.glob("lib/*/cmake/pinshard/*.cmake"))) == 2


def test_every_file_is_roots_and_below_usr(package):
    for line in run("dpkg-deb", "--contents", package).splitlines()[1:]:
        assert re.match(r"(.rwxr-xr-x|-rw-r--r--) root/root .* \./usr/(?!local)", line)
