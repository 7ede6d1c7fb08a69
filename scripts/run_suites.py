"""Runs test suites that are already built, on each driver, and ends with a line that counts all."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

# Only a hang takes this long.
SUITE_TIMEOUT_S = 1200

# A suite spends much of its time waiting, or on one core.
AT_ONCE = 2

BACKENDS = ("uring", "epoll")

# These start no shard, but for the benchmarks in `build`, which choose their own drivers, and the
# servers in `install` and `compatibility`, for which either will do.
WITHOUT_A_DRIVER = "model native dpdk simulation load tune fuzz build install compatibility".split()

# The longest start first, so that none is left to run alone at the end.
LONGEST = ("build", "install", "end-to-end", "compatibility", "bypass", "simulation", "lab")


@dataclass(frozen=True)
class Run:
    suite: str
    backend: str

    def __str__(self) -> str:
        return self.suite if self.suite in WITHOUT_A_DRIVER else f"{self.suite} on {self.backend}"


def plan(suites: Sequence[str], on_epoll: Sequence[str], only_backend: str | None) -> list[Run]:
    runs = []
    for suite in sorted(suites, key=lambda name: (*LONGEST, name).index(name)):
        if only_backend:
            runs.append(Run(suite, only_backend))
        elif suite in on_epoll and suite not in WITHOUT_A_DRIVER:
            runs += [Run(suite, backend) for backend in BACKENDS]
        else:
            runs.append(Run(suite, "uring"))
    return runs


def command_for(build: Path, suite: str, report: Path) -> list[str]:
    scripts = Path("tests") / suite.replace("-", "_")
    if any(scripts.glob("test_*.py")):
        return [sys.executable, "-m", "pytest", "-q", f"--junitxml={report}", str(scripts)]
    return [
        str(build / "bin" / f"{suite}-tests"),
        "--gtest_brief=1",
        f"--gtest_output=xml:{report}",
    ]


def outcome_of(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    if case.find("skipped") is not None or case.get("result") in ("skipped", "suppressed"):
        return "skipped"
    return "passed"


def run_suite(build: Path, run: Run) -> tuple[Counter[str], str]:
    """Gives the outcomes, and what to print."""
    environment = os.environ | {
        "PINSHARD_TEST_BUILD": str(build.absolute()),
        "PINSHARD_TEST_BACKEND": run.backend,
    }
    began = time.monotonic()
    # A file, because a process that a test left behind would keep a pipe open.
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
        report = Path(scratch) / "report.xml"
        command = command_for(build, run.suite, report)
        try:
            code = subprocess.run(
                command, env=environment, stdout=log, stderr=log, timeout=SUITE_TIMEOUT_S
            ).returncode
            ending = f"exited with code {code}"
        except subprocess.TimeoutExpired:
            code, ending = 1, f"was still running after {SUITE_TIMEOUT_S} s"
        cases = ElementTree.parse(report).iter("testcase") if report.exists() else ()
        counts = Counter(outcome_of(case) for case in cases)
        log.seek(0)
        text = f"== {run} ({time.monotonic() - began:.0f} s)\n{log.read().decode(errors='replace')}"
    # A crash, or a sanitizer's report at exit, is in no test's record.
    if (code != 0 or not counts) and not counts["failed"]:
        text += f"The suite {run} {ending}, with {counts.total()} tests reported.\n"
        counts["failed"] += 1
    return counts, text


def run_all(build: Path, runs: Sequence[Run]) -> Counter[str]:
    print(f"Running {', '.join(map(str, runs))}. Each reports when it ends.", flush=True)
    total = Counter[str]()
    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        for ended in as_completed([pool.submit(run_suite, build, run) for run in runs]):
            counts, text = ended.result()
            print(text, end="", flush=True)
            total += counts
    finally:
        pool.shutdown(cancel_futures=True)  # After Ctrl-C, no more may start.
    return total


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("suites", nargs="+")
    parser.add_argument("--on-epoll", nargs="+", help="run only these suites on epoll as well")
    arguments = parser.parse_args()
    only_backend = os.environ.get("PINSHARD_TEST_BACKEND")
    if only_backend and only_backend not in BACKENDS:
        parser.error("PINSHARD_TEST_BACKEND must be uring or epoll")

    runs = plan(arguments.suites, arguments.on_epoll or arguments.suites, only_backend)
    counts = run_all(arguments.build, runs)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
