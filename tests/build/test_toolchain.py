"""A compiler that would miscompile coroutines is refused, with the command that works."""

from harness.programs import CHECKOUT

UNSAFE_COMPILER = "g++-12"
REFUSAL = "miscompiles coroutines: use clang++-19 -std=c++23"
ANY_HEADER = "#include <pinshard/reactor/error.hpp>\n"


def test_meson_refuses_an_unsafe_compiler(launch, tmp_path):
    environment = {"CXX": UNSAFE_COMPILER, "CXX_LD": "bfd"}
    meson = launch("meson", "setup", tmp_path, CHECKOUT, env=environment).expect_exit(1)
    (line,) = [line for line in meson.output.splitlines() if "ERROR" in line]
    assert "miscompiles coroutines" in line and "CXX=clang++-19 meson setup" in line


def test_every_public_header_refuses_an_unsafe_compiler(installation, check_syntax):
    headers = [path for path in installation.headers.rglob("*.hpp") if path.parent.name != "detail"]
    assert headers
    flags = ["-E", "-Wfatal-errors", *installation.compile_flags]
    for header in headers:
        compiler = check_syntax(f'#include "{header}"\n', *flags, compiler=UNSAFE_COMPILER)
        assert REFUSAL in compiler.expect_exit(1).log, header


def test_the_headers_refuse_an_old_clang(installation, check_syntax):
    as_clang_14 = ["-Wno-builtin-macro-redefined", "-U__clang_major__", "-D__clang_major__=14"]
    compiler = check_syntax(ANY_HEADER, *installation.compile_flags, *as_clang_14)
    assert REFUSAL in compiler.expect_exit(1).log


def test_the_first_error_without_cpp23_asks_for_it(installation, check_syntax):
    flags = [flag for flag in installation.compile_flags if not flag.startswith("-std=")]
    compiler = check_syntax("#include <pinshard/net/app.hpp>\n", *flags, "-Wfatal-errors")
    assert "compile with -std=c++23" in compiler.expect_exit(1).log
