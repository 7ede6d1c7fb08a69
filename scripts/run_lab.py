"""Starts the stampede lab, as one process or as several, and prints the dashboard's address."""

import argparse
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO

MOST_PROCESSES = 64
DEFAULT_ADDRESS = "127.0.0.1:8013"

# So that no lab outlives this script, even if it is killed.
DIE_WITH_PARENT = ["setpriv", "--pdeathsig", "TERM"]


class FailedToStart(Exception):
    def __init__(self, code: int, log: str):
        super().__init__(log)
        self.code = code


class Lab:
    """One process, from the moment that it listens."""

    def __init__(self, command: Sequence[str], label: str):
        # In a session of its own, or Ctrl-C would reach it twice, which means "exit at once".
        self.process = subprocess.Popen(
            [*DIE_WITH_PARENT, *command],
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        assert self.process.stderr is not None
        self.address = self._await_address(self.process.stderr, label)
        self._relay = threading.Thread(target=relay, args=(self.process.stderr, label), daemon=True)
        self._relay.start()

    def _await_address(self, log: IO[str], label: str) -> str:
        lines = []
        for line in log:
            lines.append(line)
            if match := re.search(r"listening on (\S+)", line):
                sys.stderr.writelines(label + each for each in lines)
                return match[1]
        raise FailedToStart(self.process.wait(), "".join(lines))

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()
        self._relay.join()


def relay(log: IO[str], label: str) -> None:
    for line in log:
        sys.stderr.write(label + line)


def process_count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= MOST_PROCESSES:
        raise argparse.ArgumentTypeError(f"it must be a number from 1 to {MOST_PROCESSES}")
    return int(text)


def reachable(address: str) -> str:
    return re.sub(r"^(0\.0\.0\.0|\[::\])?:", "127.0.0.1:", address)


def start_first(command: list[str], listen: str | None, label: str) -> Lab:
    try:
        return Lab([*command, *(["--listen", listen] if listen else [])], label)
    except FailedToStart as failure:
        if listen or DEFAULT_ADDRESS not in str(failure):
            raise
    return Lab([*command, "--listen", "127.0.0.1:0"], label)


def run(command: list[str], processes: int, listen: str | None) -> int:
    with ExitStack() as running:
        peers = []
        for number in range(2, processes + 1):
            peer = Lab([*command, "--listen", "127.0.0.1:0"], f"[{number}] ")
            running.callback(peer.stop)
            peers.append(peer.address)
        if peers:
            command = [*command, "--peers", ",".join(peers)]
        first = start_first(command, listen, "[1] " if peers else "")
        running.callback(first.stop)
        print(
            f"The dashboard is at http://{reachable(first.address)}/ (Ctrl-C stops it)", flush=True
        )
        code = first.process.wait()
    return 1 if code else 0


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="./dev lab",
        description=__doc__,
        epilog="Any other flag, such as --store file:DIR, goes to every pinshard-lab.",
        allow_abbrev=False,
    )
    parser.add_argument("--program", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--processes", type=process_count, default=1, metavar="N")
    parser.add_argument("--listen", metavar="ADDRESS", help="the dashboard's address")
    options, flags = parser.parse_known_args()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return run([options.program, *flags], options.processes, options.listen)
    except FailedToStart as failure:
        sys.stderr.write(str(failure))
        return failure.code
    except KeyboardInterrupt:
        return 0


if __name__ == "__main__":
    sys.exit(main())
