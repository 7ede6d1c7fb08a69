"""Mistakes that would dangle or silently do nothing are stopped by the compiler."""

from typing import NamedTuple

import pytest

from harness.processes import Process

PRELUDE = """
#include <pinshard/net/app.hpp>
#include <pinshard/net/tcp.hpp>
using namespace pinshard;

task<> work(int);
task<> update(int&);
task<int> compute();
result<> validate();
"""

FUNCTION = """
task<> example([[maybe_unused]] app& running, [[maybe_unused]] group& tasks,
               [[maybe_unused]] tcp::connection& peer, [[maybe_unused]] int& total) {
  %s
  co_return;
}
"""


class Mistake(NamedTuple):
    wrong: str
    right: str
    message: str


MISTAKES = {
    "spawning a call": Mistake(
        wrong="tasks.spawn(work(1));",
        right="tasks.spawn(work, 1);",
        message="write spawn(work, a, b) in place of spawn(work(a, b))",
    ),
    "spawning a call in the background": Mistake(
        wrong="running.spawn(work(1));",
        right="running.spawn(work, 1);",
        message="write spawn(work, a, b) in place of spawn(work(a, b))",
    ),
    "a reference parameter without std::ref": Mistake(
        wrong="tasks.spawn(update, total);",
        right="tasks.spawn(update, std::ref(total));",
        message="a reference parameter needs std::ref",
    ),
    "spawning a task with a value": Mistake(
        wrong="tasks.spawn(compute);",
        right="tasks.spawn([&]() -> task<> { total = co_await compute().or_fail(); });",
        message="nobody would get this function's value",
    ),
    "returning a bare error": Mistake(
        wrong="co_await call_on(1, [] { return error(); }).or_fail();",
        right="co_await call_on(1, []() -> result<> { return error(); }).or_fail();",
        message="returns a result<>, not a bare error",
    ),
    "awaiting a task that has a name": Mistake(
        wrong="task<> named = work(1); (co_await named).value();",
        right="task<> named = work(1); (co_await std::move(named)).value();",
        message="deleted operator 'co_await'",
    ),
    "discarding a task": Mistake(
        wrong="work(1);",
        right="co_await work(1).or_fail();",
        message="a task does nothing until it is awaited",
    ),
    "discarding a result": Mistake(
        wrong="validate();",
        right="co_await validate().or_fail();",
        message="nodiscard",
    ),
    "discarding the result of a task": Mistake(
        wrong="co_await work(1);",
        right="if (!co_await work(1)) co_return;",
        message="nodiscard",
    ),
    "discarding the result of a write": Mistake(
        wrong='co_await peer.write("hello");',
        right='co_await peer.write("hello").or_fail();',
        message="nodiscard",
    ),
    "not awaiting the or_fail of a task": Mistake(
        wrong="compute().or_fail();",
        right="total = co_await compute().or_fail();",
        message="or_fail() does nothing until it is awaited",
    ),
    "not awaiting the or_fail of a result": Mistake(
        wrong="validate().or_fail();",
        right="co_await validate().or_fail();",
        message="or_fail() does nothing until it is awaited",
    ),
    "not awaiting fail": Mistake(
        wrong="fail(errc::failed);",
        right="co_await fail(errc::failed);",
        message="does nothing until it is awaited",
    ),
    "not awaiting a read": Mistake(
        wrong="peer.read();",
        right="const buffer data = co_await peer.read().or_fail();",
        message="a read does nothing until it is awaited",
    ),
    "copying a buffer": Mistake(
        wrong="buffer data; co_await peer.write(data).or_fail();",
        right="buffer data; co_await peer.write(std::move(data)).or_fail();",
        message="deleted copy constructor of 'buffer'",
    ),
}


@pytest.fixture(scope="module")
def flags(installation, tmp_path_factory):
    """Brings in the prelude, precompiled, since parsing it is most of each case's time."""
    header = tmp_path_factory.mktemp("prelude") / "prelude.hpp"
    header.write_text(PRELUDE)
    compiled = header.with_suffix(".pch")
    with Process("clang++-19", *installation.compile_flags, header, "-o", compiled) as compiler:
        compiler.expect_exit(0)
    return [*installation.compile_flags, "-include-pch", compiled]


@pytest.mark.parametrize("mistake", MISTAKES.values(), ids=MISTAKES)
def test_the_first_error_explains_the_mistake_and_the_correction_compiles(
    check_syntax, flags, mistake
):
    check_syntax(FUNCTION % mistake.right, *flags).expect_exit(0)
    log = check_syntax(FUNCTION % mistake.wrong, *flags).expect_exit(1).log
    first_error = next(line for line in log.splitlines() if "error:" in line)
    assert mistake.message in first_error
