"""CMake finds an installed copy, and its targets carry all that a user's program needs."""

import pytest

from harness.clients import echoes
from harness.installation import run
from harness.programs import project_version

# It asks for an older C++, and finds us twice as a project of several folders would.
PROJECT = """
cmake_minimum_required(VERSION 3.10)
project(server CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(pinshard REQUIRED)
find_package(pinshard REQUIRED)
add_executable(echo echo.cpp)
target_link_libraries(echo PRIVATE pinshard::pinshard)
add_executable(simulated simulated.cpp)
target_link_libraries(simulated PRIVATE pinshard::simulation)
"""

VERSION_PROBE = """
cmake_minimum_required(VERSION 3.20)
project(probe CXX)
foreach(request {requests})
  separate_arguments(words UNIX_COMMAND "${{request}}")
  find_package(pinshard ${{words}} QUIET)
  message("${{request}}: ${{pinshard_FOUND}}")
endforeach()
"""


@pytest.fixture(scope="module")
def configure(moved_installation, new_project):
    """Gives the build folder and what CMake said, on one line."""

    def start(text=PROJECT, compiler="clang++-19", env=None, code=0):
        project = new_project({"CMakeLists.txt": text})
        command = [
            "cmake",
            "-GNinja",
            "-Bbuild",
            f"-DCMAKE_PREFIX_PATH={moved_installation.prefix}",
        ]
        log = run(*command, cwd=project, env={"CXX": compiler} | (env or {}), code=code)
        return project / "build", " ".join(log.split())

    return start


@pytest.fixture(scope="module")
def build(configure):
    folder, log = configure()
    assert "Warning" not in log
    run("cmake", "--build", folder)
    return folder


def test_the_readmes_example_echoes(build, serve):
    assert echoes(serve(build / "echo").connect())


def test_the_readmes_example_echoes_over_dpdk(build, echoes_over_dpdk):
    assert echoes_over_dpdk(build / "echo")


def test_a_simulation_runs(build):
    run(build / "simulated")


def test_a_release_suits_a_request_for_any_earlier_one(configure):
    ours = project_version()
    suited = {
        "0.0.1": True,
        "0.0.1 EXACT": False,
        ours: True,
        f"{ours} EXACT": True,
        f"{ours}.1": False,
        f"0.0.1...{ours}": True,
        f"0.0.1...<{ours}": False,
        "0.0.1...0.0.2": False,
    }
    _, log = configure(VERSION_PROBE.format(requests=" ".join(f'"{each}"' for each in suited)))
    assert " ".join(f"{request}: {int(found)}" for request, found in suited.items()) in log


def test_an_unsafe_compiler_is_refused_with_the_command_that_works(configure):
    _, log = configure(compiler="g++-12", code=1)
    assert "miscompiles coroutines" in log and "CXX=clang++-19 cmake" in log


def test_a_missing_dependency_is_named(configure, tmp_path):
    _, log = configure(env={"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""}, code=1)
    assert "pinshard needs fmt, which pkg-config does not find" in log
