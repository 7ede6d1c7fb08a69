"""What a user's own build and our installed programs get from a release build."""

import re

import pytest

from harness.installation import run
from harness.manual import readme_example
from harness.programs import CLI, ECHO

# The echo example must compile in under 3 seconds. Its time goes to reading headers, so we bound
# their size, which a busy machine cannot change: 2.7 MB took 2.1 seconds.
MOST_PREPROCESSED_BYTES = 3_300_000


def test_the_echo_example_includes_little_enough_to_compile_quickly(installation, tmp_path):
    (tmp_path / "echo.cpp").write_text(readme_example())
    text = run("clang++-19", "-E", "-P", *installation.compile_flags, tmp_path / "echo.cpp")
    size = len(text)
    assert size < MOST_PREPROCESSED_BYTES, "a public header includes more: clang++-19 -H shows what"


DANGLING_TASK = """
#include <pinshard/net/app.hpp>
using namespace pinshard;

int main(int argc, char** argv) {
  return run_app(argc, argv, [](app&) {
    return with_group([](task_group& all) -> task<> {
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
    run("clang++-19", "-fsanitize=address", "dangling.cpp", "-o", "dangling", *flags, cwd=tmp_path)
    assert "heap-use-after-free" in run(tmp_path / "dangling", code=1)


@pytest.mark.parametrize("program", [ECHO, CLI], ids=lambda path: path.name)
def test_the_programs_allocate_with_mimalloc(launch, program):
    started = launch("env", "LD_DEBUG=bindings", "LD_BIND_NOW=1", program, "--version")
    bindings = re.findall(r" to (\S+) \[\d+\]: normal symbol `(\w+)'", started.expect_exit(0).log)
    operator_new = "_Znwm"
    for wanted in ("malloc", operator_new):
        providers = {library for library, symbol in bindings if symbol == wanted}
        assert providers and all("libmimalloc" in library for library in providers), wanted
