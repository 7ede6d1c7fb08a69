"""Runs test suites that are already built, and ends with one line that counts them all."""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

# Only a hang takes this long.
SUITE_TIMEOUT_S = 1200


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


def run_suite(build: Path, suite: str) -> Counter[str]:
    print(f"== {suite}", flush=True)
    environment = os.environ | {"PINSHARD_TEST_BUILD": str(build.absolute())}
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.xml"
        command = command_for(build, suite, report)
        try:
            code = subprocess.run(command, env=environment, timeout=SUITE_TIMEOUT_S).returncode
            ending = f"exited with code {code}"
        except subprocess.TimeoutExpired:
            code, ending = 1, f"was still running after {SUITE_TIMEOUT_S} s"
        cases = ElementTree.parse(report).iter("testcase") if report.exists() else ()
        counts = Counter(outcome_of(case) for case in cases)
    # A crash, or a sanitizer's report at exit, is in no test's record.
    if (code != 0 or not counts) and not counts["failed"]:
        print(f"The {suite} suite {ending}, with {counts.total()} tests reported.")
        counts["failed"] += 1
    return counts


def main(build: str, *suites: str) -> int:
    counts = sum((run_suite(Path(build), suite) for suite in suites), Counter[str]())
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
