"""The scenarios find each fault that is put into the library on purpose, within 1,000 seeds."""

import json
import re
import shlex
import subprocess
from typing import NamedTuple

import pytest

from harness.programs import BUILD, CHECKOUT

SEEDS = 1000


class Fault(NamedTuple):
    file: str
    right: str
    wrong: str
    symptom: str


FAULTS = {
    "a lost wake-up": Fault(
        "sched/src/mailbox.cpp",
        "  return top_.compare_exchange_strong(nothing, &asleep, std::memory_order_relaxed);",
        "  top_.compare_exchange_strong(nothing, &asleep);\n  return true;",
        "a deadlock",
    ),
    "no second look at the cache": Fault(
        "sched/src/cache/cache_shard.cpp",
        "  if (kept && kept->fresh_at(now())) co_return *kept;\n",
        "",
        "was loaded",
    ),
    "a buffer freed before its completion": Fault(
        "net/src/tcp/stream.cpp",
        "  aborted_ = true;\n",
        "  aborted_ = true;\n  home_->queue_memory().refund(output_.size());\n  output_.clear();\n",
        "a buffer was freed",
    ),
    "bytes dropped in a move": Fault(
        "net/src/tcp/stream_moving.cpp",
        "  input_.take_over(from.input);\n",
        "",
        "wrong bytes|ended cleanly",
    ),
    "a wrong sequence wrap": Fault(
        "net/src/native/tcp/input.cpp",
        "receive_next_.beyond(arrived.number);",
        "receive_next_.value - std::min(receive_next_.value, arrived.number.value);",
        "wrong bytes|stream . failed|crashed",
    ),
    "no second look at the shared store": Fault(
        "sched/src/cache/load.cpp",
        "    if (fresh) co_return *fresh;\n",
        "",
        "was loaded",
    ),
    "a copy kept after its key was invalidated": Fault(
        "sched/src/cache/cache_shard.cpp",
        "if (errand.current() && !is_home_of(errand.key()))",
        "if (!is_home_of(errand.key()))",
        "had replaced it",
    ),
    "a sleep that keeps no watch on a stuck shard": Fault(
        "sched/src/stealing/job_scheduler.cpp",
        "      return next_look_ - now;",
        "      return forever;",
        "waited out a stuck shard",
    ),
    "a socket closed with a receive in the kernel": Fault(
        "net/src/kernel/socket_stream.cpp",
        "  if (!at_standstill()) return;\n",
        "  if (!at_standstill()) {\n    socket_.close();\n    return;\n  }\n",
        "a socket was closed while",
    ),
    "a drain that drops what it has accepted": Fault(
        "net/src/kernel/socket_acceptor.cpp",
        "  while (!accepted_.empty()) send_to_a_shard(server, take_first());\n",
        "",
        "ended cleanly|were accepted",
    ),
    "a busy socket that the ring never forgets": Fault(
        "net/src/kernel/socket_stream.cpp",
        "  home().io().forget_socket(sending());\n",
        "",
        "a leak|a deadlock|failed: ",
    ),
    "a cancellation that is not waited for": Fault(
        "sched/src/remote_work.cpp",
        "  if (work_->cancel()) ++replies_due_;",
        "  (void)work_->cancel();",
        "crashed|ended before its",
    ),
}


def run(*command):
    return subprocess.run(command, cwd=BUILD, capture_output=True, text=True, timeout=600)


def compile_with(fault, folder):
    original = CHECKOUT / fault.file
    text = original.read_text()
    assert text.count(fault.right) == 1
    (folder / "faulty.cpp").write_text(text.replace(fault.right, fault.wrong))
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    entry = next(each for each in entries if (BUILD / each["file"]).resolve() == original)
    words = shlex.split(entry["command"])
    flags = [word for word in words if word.startswith(("-I", "-isystem", "-D", "-std"))]
    made = folder / "faulty.o"
    compiler = run(
        "clang++-19", "-O1", *flags, f"-I{original.parent}", "-c", folder / "faulty.cpp", "-o", made
    )
    assert compiler.returncode == 0, compiler.stderr
    return made


def link_with(faulty, folder):
    """The object comes first, so the linker takes nothing from its twin in the library."""
    target = "tests/simulation/simulate"
    words = shlex.split(run("ninja", "-t", "commands", target).stdout.splitlines()[-1])
    place = words.index(target)
    words[place : place + 1] = [folder / "simulate", faulty]
    linker = run(*words)
    assert linker.returncode == 0, linker.stderr
    return folder / "simulate"


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found_and_its_seed_replays_it(name, tmp_path):
    program = link_with(compile_with(FAULTS[name], tmp_path), tmp_path)
    search = run(program, "--seeds", str(SEEDS))
    assert search.returncode != 0, "every seed passed"
    assert re.search(FAULTS[name].symptom, search.stdout + search.stderr)
    (seed,) = re.findall(
        r"To replay it: \./dev simulate --seed (\d+)", search.stdout + search.stderr
    )
    print(f"{name}: seed {seed}")

    replay = run(program, "--seed", seed)
    assert replay.returncode != 0
    assert re.search(FAULTS[name].symptom, replay.stdout + replay.stderr)
