"""Mistakes that would dangle or silently do nothing are stopped by the compiler."""

from typing import NamedTuple

import pytest

from harness.processes import Process

PRELUDE = """
#include <pinshard/net/app.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/sched/blocking.hpp>
#include <pinshard/sched/channel.hpp>
#include <pinshard/sched/mutex.hpp>
#include <pinshard/sched/parallel.hpp>
#include <pinshard/sched/promise.hpp>
#include <pinshard/sched/runtime_handle.hpp>
#include <pinshard/sched/sharded.hpp>
#include <pinshard/sched/shared_channel.hpp>
using namespace pinshard;

task<> work(int);
task<> update(int&);
task<int> compute();
result<> validate();
job<int> crunch(int);

struct order { int id; };
struct approved_order { int id; };
template <> inline constexpr bool pinshard::enable_sendable<approved_order> = true;
struct store {
  std::string name;
  std::string_view view();
  std::string copy();
  void rename(std::string);
};
struct opaque;
struct closer { void operator()(opaque*) const; };
inline mutex global_lock;
"""

FUNCTION = """
task<> example([[maybe_unused]] app& running, [[maybe_unused]] task_group& tasks,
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
    "a parser of fractions for an integer": Mistake(
        wrong='flag_set().add("--n", "N", total, "", [](auto) { return result<double>(1); });',
        right='flag_set().add("--n", "N", total, "", [](auto) { return result<long>(1); });',
        message="this parser gives fractions",
    ),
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
        message="this does nothing until it is awaited",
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
    "a job that takes a reference": Mistake(
        wrong="(void)[](int, const std::string&) -> job<> { co_return; };",
        right="(void)[](int, std::string) -> job<> { co_return; };",
        message="a reference is not sendable",
    ),
    "a job that takes a view": Mistake(
        wrong="(void)[](std::string_view) -> job<> { co_return; };",
        right="(void)[](std::string) -> job<> { co_return; };",
        message="a view or a pointer is not sendable",
    ),
    "a job that takes a span": Mistake(
        wrong="(void)[](std::span<int>) -> job<> { co_return; };",
        right="(void)[](std::vector<int>) -> job<> { co_return; };",
        message="a view or a pointer is not sendable",
    ),
    "a job that returns a pointer": Mistake(
        wrong='(void)[]() -> job<const char*> { co_return "a"; };',
        right='(void)[]() -> job<std::string> { co_return "a"; };',
        message="a view or a pointer is not sendable",
    ),
    "a job that takes a connection": Mistake(
        wrong="(void)[](tcp::connection) -> job<> { co_return; };",
        right="(void)[](address, buffer) -> job<> { co_return; };",
        message="belongs to one shard",
    ),
    "a job that takes a container of views": Mistake(
        wrong="(void)[](std::vector<std::string_view>) -> job<> { co_return; };",
        right="(void)[](std::vector<std::string>) -> job<> { co_return; };",
        message="or one that it holds, is not known to be sendable",
    ),
    "a job that takes a type which has not opted in": Mistake(
        wrong="(void)[](order) -> job<> { co_return; };",
        right="(void)[](approved_order) -> job<> { co_return; };",
        message="pinshard::enable_sendable<TYPE> = true",
    ),
    "a job that shares what can change": Mistake(
        wrong="(void)[](std::shared_ptr<int>) -> job<> { co_return; };",
        right="(void)[](std::shared_ptr<const int>) -> job<> { co_return; };",
        message="is not known to be sendable",
    ),
    "a job with captures": Mistake(
        wrong="(void)[&]() -> job<int> { co_return total; };",
        right="(void)[](int n) -> job<int> { co_return n; };",
        message="neither are a lambda's captures",
    ),
    "a job that awaits a connection": Mistake(
        wrong="(void)[](address a) -> job<> { (void)co_await tcp::connect(a); };",
        right="(void)[]() -> job<> { (void)co_await compute(); };",
        message="belongs to one shard",
    ),
    "a job that awaits one shard's mutex": Mistake(
        wrong="(void)[]() -> job<> { (void)co_await global_lock.lock(); };",
        right="(void)[]() -> job<> { (void)co_await sleep_for(1s); };",
        message="reach that with call_on()",
    ),
    "offloading captures": Mistake(
        wrong="(void)co_await offload([&] { ++total; });",
        right="(void)co_await offload([](int) {}, total);",
        message="pass them as arguments",
    ),
    "offloading a std::ref": Mistake(
        wrong="(void)co_await offload([](int) {}, std::ref(total));",
        right="(void)co_await offload([](int) {}, total);",
        message="a view or a pointer is not sendable",
    ),
    "offloading a call": Mistake(
        wrong="(void)co_await offload(crunch(1));",
        right="(void)co_await offload(crunch, 1);",
        message="write offload(work, a, b) in place of offload(work(a, b))",
    ),
    "offloading a task": Mistake(
        wrong="(void)co_await offload(work, 1);",
        right="(void)co_await work(1);",
        message="a task cannot be offloaded",
    ),
    "awaiting a job from a task": Mistake(
        wrong="(void)co_await crunch(1);",
        right="(void)co_await within(1s, crunch(1));",
        message="write co_await offload(work, a, b)",
    ),
    "a checkpoint in a task": Mistake(
        wrong="co_await checkpoint();",
        right="co_await yield().or_fail();",
        message="a task gives way with yield()",
    ),
    "a parallel loop over a view": Mistake(
        wrong="(void)co_await parallel_for(std::span(&total, 1), crunch);",
        right="(void)co_await parallel_for(std::vector{total}, crunch);",
        message="a view or a pointer is not sendable",
    ),
    "a shared channel of views": Mistake(
        wrong="shared_channel<std::string_view> lines(1);",
        right="shared_channel<std::string> lines(1);",
        message="a view or a pointer is not sendable",
    ),
    "a view of another shard's service": Mistake(
        wrong="(void)[](sharded<store> all) { return all.call(1, &store::view); };",
        right="(void)[](sharded<store> all) { return all.call(1, &store::copy); };",
        message="a view or a pointer is not sendable",
    ),
    "taking another shard's connection": Mistake(
        wrong="(void)co_await call_on(1, [] { return tcp::connect(address()); });",
        right="(void)co_await call_on(1, compute);",
        message="belongs to one shard",
    ),
    "a task on the blocking pool": Mistake(
        wrong="(void)co_await run_blocking(compute);",
        right="(void)co_await run_blocking(validate);",
        message="run_blocking is for plain functions",
    ),
    "a channel of errors": Mistake(
        wrong="channel<error> failures(1);",
        right="channel<result<>> failures(1); (void)failures.try_receive();",
        message="send a result<>",
    ),
    "a shared channel of error codes": Mistake(
        wrong="shared_channel<errc> failures(1);",
        right="shared_channel<result<>> failures(1);",
        message="send a result<>",
    ),
    "sending a connection in a box": Mistake(
        wrong="(void)co_await call_on(1, [](auto) {}, std::unique_ptr<tcp::connection>());",
        right="(void)co_await call_on(1, [](auto, auto) {}, &peer, std::ref(peer));",
        message="belongs to one shard",
    ),
    "taking an optional connection": Mistake(
        wrong="(void)co_await call_on(1, [] { return std::optional<tcp::connection>(); });",
        right="(void)co_await call_on(1, [] { return std::unique_ptr<opaque, closer>(); });",
        message="belongs to one shard",
    ),
    "connections on the blocking pool": Mistake(
        wrong="(void)co_await run_blocking([](auto) {}, std::vector<tcp::connection>());",
        right="(void)co_await run_blocking([](auto) {}, std::vector<tcp::connection*>());",
        message="belongs to one shard",
    ),
    "a connection deep in a value": Mistake(
        wrong="(void)co_await call_on(1, [] { return std::map<int, std::array<mutex, 1>>(); });",
        right="(void)co_await call_on(1, [] { return std::map<int, std::array<order, 1>>(); });",
        message="belongs to one shard",
    ),
    "a job that shares what has no type": Mistake(
        wrong="(void)[](std::shared_ptr<const void>) -> job<> { co_return; };",
        right="(void)[](std::shared_ptr<const int>) -> job<> { co_return; };",
        message="is not known to be sendable",
    ),
    "a job that shares a box as const": Mistake(
        wrong="(void)[](std::shared_ptr<const std::unique_ptr<int>>) -> job<> { co_return; };",
        right="(void)[](std::shared_ptr<const std::unique_ptr<const int>>) "
        "-> job<> { co_return; };",
        message="const does not reach through a std::unique_ptr",
    ),
    "a parallel loop that shares a box": Mistake(
        wrong="(void)co_await parallel_for(std::vector{1}, [](int, auto&) {}, "
        "std::unique_ptr<int>());",
        right="(void)co_await parallel_for(std::vector{1}, [](int, auto&) {}, "
        "std::unique_ptr<const int>());",
        message="const does not reach through a std::unique_ptr",
    ),
    "starting a callback with a task": Mistake(
        wrong="(void)co_await await_callback([](promise<>) -> task<> { co_return; });",
        right="(void)co_await await_callback([](promise<>) {});",
        message="await_callback takes plain functions",
    ),
    "aborting a callback with a task": Mistake(
        wrong="(void)co_await await_callback([](promise<>) {}, compute);",
        right="(void)co_await await_callback([](promise<>) {}, [] {});",
        message="await_callback takes plain functions",
    ),
    "offloading a string literal": Mistake(
        wrong='(void)co_await offload([](std::string) {}, "a");',
        right='(void)co_await offload([](std::string) {}, std::string("a"));',
        message='std::string("...")',
    ),
    "a string literal for a service's member": Mistake(
        wrong='(void)[](sharded<store> all) { return all.call(0, &store::rename, "a"); };',
        right="(void)[](sharded<store> all) { return all.call(0, &store::rename, "
        'std::string("a")); };',
        message='std::string("...")',
    ),
    "a string literal for a service": Mistake(
        wrong='(void)co_await with_sharded<store>([](sharded<store>) {}, "a");',
        right='(void)co_await with_sharded<store>([](sharded<store>) {}, std::string("a"));',
        message='std::string("...")',
    ),
    "a string literal for a parallel loop": Mistake(
        wrong='(void)co_await parallel_for(std::vector{1}, [](int, std::string) {}, "a");',
        right="(void)co_await parallel_for(std::vector{1}, [](int, std::string) {}, "
        'std::string("a"));',
        message='std::string("...")',
    ),
    "offloading too few arguments": Mistake(
        wrong="(void)co_await offload(crunch);",
        right="(void)co_await offload(crunch, 1);",
        message="offload cannot call this function with these arguments",
    ),
    "offloading the wrong argument from a thread": Mistake(
        wrong="(void)this_runtime().offload(crunch, std::string());",
        right="(void)this_runtime().offload(crunch, 1);",
        message="offload cannot call this function with these arguments",
    ),
    "the wrong argument for a service": Mistake(
        wrong="(void)[](sharded<store> all) { return all.call(0, &store::rename, 1); };",
        right="(void)[](sharded<store> all) { return all.call(0, &store::copy); };",
        message="cannot be called on the service with these arguments",
    ),
    "the wrong argument for every service": Mistake(
        wrong="(void)[](sharded<store> all) { return all.call_all(&store::rename, 1); };",
        right="(void)[](sharded<store> all) { return all.call_all(&store::copy); };",
        message="cannot be called on the service with these arguments",
    ),
    "a parallel loop that changes its elements": Mistake(
        wrong="(void)co_await parallel_for(std::vector{1}, [](int& n) { n *= 2; });",
        right="(void)co_await parallel_for(std::vector{1}, [](int n) { return n * 2; });",
        message="return the new value",
    ),
    "a parallel loop of tasks": Mistake(
        wrong="(void)co_await parallel_for(std::vector{1}, work);",
        right="(void)co_await parallel_for(std::vector{1}, crunch);",
        message="make it a job<T>",
    ),
    "a parallel loop over a list": Mistake(
        wrong="(void)co_await parallel_for(std::list{1}, crunch);",
        right="(void)co_await parallel_for(std::deque{1}, crunch);",
        message="move the elements into a std::vector",
    ),
    "a parallel loop without an end": Mistake(
        wrong="(void)co_await parallel_for(std::views::iota(0), crunch);",
        right="(void)co_await parallel_for(std::views::iota(0, 9), crunch);",
        message="a size and random access",
    ),
    "a view of a temporary buffer": Mistake(
        wrong="const auto seen = (co_await peer.read().or_fail()).text(); total = seen[0];",
        right="const buffer kept = co_await peer.read().or_fail(); total = kept.text()[0];",
        message="will be destroyed at the end of the full-expression",
    ),
    "unwrapping a named result that cannot be copied": Mistake(
        wrong="result<buffer> got = co_await peer.read(); (void)co_await got.or_fail();",
        right="result<buffer> got = co_await peer.read(); (void)co_await std::move(got).or_fail();",
        message="write std::move(outcome).or_fail()",
    ),
    "a value from every shard": Mistake(
        wrong="(void)co_await on_every_shard(compute);",
        right="(void)co_await on_every_shard([] { return work(1); });",
        message="on_every_shard gives no values",
    ),
    "calling a shard with a call": Mistake(
        wrong="(void)co_await call_on(1, crunch(1));",
        right="(void)co_await call_on(1, crunch, 1);",
        message="in place of call_on(shard, work(a, b))",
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
