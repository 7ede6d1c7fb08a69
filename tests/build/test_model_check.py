"""The model suite fails, and says why, when the scheduler's code is broken on purpose."""

import re
import shlex
import shutil
from typing import NamedTuple

import pytest

from harness.programs import BUILD, CHECKOUT


class Breakage(NamedTuple):
    file: str
    sound: str
    broken: str
    test: str
    violation: str


TWICE = "a job was taken twice"
STRANDED = "a job waits while a shard sleeps"

BREAKAGES = {
    "a claim that is not atomic": Breakage(
        "job_queue.hpp",
        "head_.compare_exchange_strong(head, head + count, std::memory_order_acq_rel)",
        "head_.store(head + count); true",
        "the_queue.gives_each_job_once*",
        TWICE,
    ),
    "a tail that moves before its slot is written": Breakage(
        "job_queue.hpp",
        "slots_[tail % capacity].store(",
        "tail_.store(tail + 1); slots_[tail % capacity].store(",
        "the_queue.gives_each_job_once*",
        "a job was taken",
    ),
    "a survey before the sleep is announced": Breakage(
        "job_dealer.hpp",
        "exchange_->idle.add_sleeper(index_);",
        "const outlook early = survey(); exchange_->idle.add_sleeper(index_);"
        " if (early == outlook::quiet && !searching_) return rest_ = rest::until_called;",
        "parking.misses_no_job_from_outside",
        STRANDED,
    ),
    "a backlog that calls nobody": Breakage(
        "job_dealer.hpp",
        "if (backlog) exchange_->call_for_help(index_, true);",
        "",
        "parking.misses_no_backlog",
        STRANDED,
    ),
    "a lookout that leaves without a successor": Breakage(
        "job_dealer.hpp",
        "if (found >= outlook::queued) exchange_",
        "if (false) exchange_",
        "a_lookout.*",
        STRANDED,
    ),
    "a call that keeps the place of a sleeper who has gone": Breakage(
        "idle_shards.hpp",
        "      remove_searcher();\n",
        "",
        "parking.*",
        "a job waits while a shard sleeps|a searcher is still counted",
    ),
}


@pytest.fixture
def build_steps(launch):
    listing = launch("ninja", "-C", BUILD, "-t", "commands", "tests/model-tests").expect_exit(0)
    return [shlex.split(line) for line in listing.output.splitlines()]


def redirected(command, output):
    """The command, made to write `output` and nothing else."""
    words = list(command)
    words[words.index("-o") + 1] = output
    if "-MF" in words:
        words[words.index("-MF") + 1] = f"{output}.d"
    return words


@pytest.mark.parametrize("name", BREAKAGES)
def test_the_check_notices(launch, build_steps, tmp_path, name):
    breakage = BREAKAGES[name]
    shutil.copytree(CHECKOUT / "sched/src/stealing", tmp_path / "stealing")
    header = tmp_path / "stealing" / breakage.file
    assert header.read_text().count(breakage.sound) == 1
    header.write_text(header.read_text().replace(breakage.sound, breakage.broken))

    cases = "queue_cases.cpp" if breakage.test.startswith("the_queue") else "protocol_cases.cpp"
    (compiling,) = (step for step in build_steps if step[-1].endswith(cases))
    broken_object, program = tmp_path / "cases.o", tmp_path / "model-tests"
    launch(*redirected(compiling, broken_object), "-w", "-iquote", tmp_path, cwd=BUILD).expect_exit(
        0
    )
    linking = [broken_object if word.endswith(f"{cases}.o") else word for word in build_steps[-1]]
    launch(*redirected(linking, program), cwd=BUILD).expect_exit(0)

    report = launch(program, f"--gtest_filter={breakage.test}").expect_exit(1).output
    assert re.search(f"violation: ({breakage.violation})", report), report
