"""Runs libFuzzer on each target in turn, and reports how much of its parsers it reached."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

BUILD = Path("build-fuzz")
SEEDS = Path("tests/fuzz/seeds")
TARGETS = sorted(folder.name for folder in SEEDS.iterdir())

SECONDS_PER_UNIT = {"s": 1, "m": 60, "min": 60, "h": 3600}
# libFuzzer keeps its time in an int.
MOST_SECONDS = 1000 * 3600

# An input that takes this long is a finding.
HANG_SECONDS = 10
# Twice the longest line that the decoder of chunks allows.
LONGEST_INPUT = 8192


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fuzz: {message} (see --help)\n")


class Failure(Exception):
    pass


@dataclass(frozen=True)
class Coverage:
    file: str
    covered: int
    lines: int

    def __str__(self) -> str:
        return f"{self.covered / self.lines:6.1%} {self.covered:5} of {self.lines:<5} {self.file}"


def parse_target(text: str) -> str:
    if text not in TARGETS:
        raise argparse.ArgumentTypeError(f"there is no {text!r}: choose from {' '.join(TARGETS)}")
    return text


def parse_seconds(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,9})(s|m|min|h)", text)
    seconds = int(match[1]) * SECONDS_PER_UNIT[match[2]] if match else 0
    if not 0 < seconds <= MOST_SECONDS:
        raise argparse.ArgumentTypeError(f"{text!r} is not from 1s to 1000h, as in 30s or 10min")
    return seconds


def program_of(target: str) -> Path:
    return Path("tests/fuzz") / f"{target}-fuzzer"


def read_seed(path: Path) -> bytes:
    if path.suffix != ".hex":
        return path.read_bytes()
    check, _, digits = path.read_text().partition("\n")
    return f"{check}\n".encode() + bytes.fromhex(re.sub("#.*", "", digits))


def prepare(target: str) -> Path:
    """Gives the target's folder. Its corpus stays from one run to the next."""
    folder = BUILD / "fuzz" / target
    shutil.rmtree(folder / "seeds", ignore_errors=True)
    for part in ("corpus", "seeds"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for seed in (SEEDS / target).iterdir():
        (folder / "seeds" / seed.name).write_bytes(read_seed(seed))
    return folder


def describe_finding(target: str, log: Path) -> str:
    text = log.read_text(errors="replace")
    # What follows libFuzzer's last line of progress.
    report = re.split(r"^(?:#\d+\t|INFO: ).*\n", text, flags=re.MULTILINE)[-1]
    saved = re.search(r"Test unit written to (\S+)", report)
    if not saved:
        return f"{report}fuzz: {target} failed and saved no input: see {log}"
    return (
        f"{report}\nfuzz: {target} has a finding, saved as {saved[1]}\n"
        f"To replay it: {BUILD / program_of(target)} -timeout={HANG_SECONDS} {saved[1]}"
    )


def cpu_seconds_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def fuzz(target: str, folder: Path, seconds: int) -> str:
    """Says how much was done, which on a busy machine the time alone does not."""
    command = [
        str(BUILD / program_of(target)),
        f"-max_total_time={seconds}",
        f"-timeout={HANG_SECONDS}",
        f"-max_len={LONGEST_INPUT}",
        f"-artifact_prefix={folder}/",
        "-print_final_stats=1",
        # Short inputs first, which libFuzzer turns off beside a mutator of our own.
        "-len_control=50",
        # Or a target's slow checks would take the time of its quick ones.
        "-entropic_scale_per_exec_time=1",
        str(folder / "corpus"),
        str(folder / "seeds"),
    ]
    environment = {"UBSAN_OPTIONS": "print_stacktrace=1"} | os.environ
    environment["LLVM_PROFILE_FILE"] = str(folder / "run.profraw")
    log = folder / "log"
    cpu_before = cpu_seconds_of_children()
    with log.open("wb") as output:
        code = subprocess.run(command, env=environment, stdout=output, stderr=output).returncode
    runs = re.search(rb"stat::number_of_executed_units: (\d+)", log.read_bytes())
    if code != 0 or not runs:
        raise Failure(describe_finding(target, log))
    return f"{int(runs[1]):,} runs in {cpu_seconds_of_children() - cpu_before:.0f} s of CPU"


def parsers_of(target: str) -> list[str]:
    described = json.loads((BUILD / "meson-info/intro-targets.json").read_text())
    program = next(each for each in described if each["name"] == program_of(target).name)
    return sorted(os.path.relpath(path) for path in program["extra_files"])


def measure_coverage(target: str, folder: Path) -> list[Coverage]:
    profile = folder / "run.profdata"
    subprocess.run(["llvm-profdata-19", "merge", folder / "run.profraw", "-o", profile], check=True)
    command = ["llvm-cov-19", "export", "-summary-only", f"-instr-profile={profile}"]
    exported = subprocess.check_output([*command, str(BUILD / program_of(target))])
    lines = {
        os.path.relpath(each["filename"]): each["summary"]["lines"]
        for each in json.loads(exported)["data"][0]["files"]
    }
    return [
        Coverage(file, lines[file]["covered"], lines[file]["count"]) for file in parsers_of(target)
    ]


def summarise(target: str, effort: str, files: Sequence[Coverage]) -> str:
    total = Coverage(
        "lines in all", sum(each.covered for each in files), sum(each.lines for each in files)
    )
    return "\n  ".join([f"{target}: {effort}, no finding", *map(str, files), str(total)])


def main() -> int:
    parser = Parser(prog="./dev fuzz", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "targets",
        nargs="*",
        type=parse_target,
        metavar="TARGET",
        help=f"any of {', '.join(TARGETS)} (default: all)",
    )
    parser.add_argument(
        "--time",
        type=parse_seconds,
        default="20s",
        help="for each target, such as 30s or 10min (default: %(default)s)",
    )
    parser.add_argument("--list-programs", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    targets = list(dict.fromkeys(arguments.targets or TARGETS))
    if arguments.list_programs:
        print(*map(program_of, targets))
        return 0

    summaries = []
    try:
        for target in targets:
            folder = prepare(target)
            print(f"Fuzzing {target} for {arguments.time} s, with a log in {folder}/", flush=True)
            effort = fuzz(target, folder, arguments.time)
            summaries.append(summarise(target, effort, measure_coverage(target, folder)))
    except Failure as failure:
        print(*summaries, failure, sep="\n")
        return 1
    except KeyboardInterrupt:
        return 130
    print(*summaries, sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
