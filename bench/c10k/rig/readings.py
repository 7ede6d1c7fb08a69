"""Reads from /proc what a process has used."""

import ctypes
import os
import re
import time
from contextlib import suppress
from pathlib import Path

_libc = ctypes.CDLL(None)


def session_of(leader: int) -> list[int]:
    """The process, and those that it has started."""
    members = []
    for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        with suppress(OSError):
            if os.getsid(pid) == leader:
                members.append(pid)
    return members


def threads_of(pid: int) -> list[str]:
    return os.listdir(f"/proc/{pid}/task")


def _of_each_thread(pid: int, name: str) -> dict[str, str]:
    texts = {}
    for thread in threads_of(pid):
        with suppress(FileNotFoundError, ProcessLookupError):  # It has just ended.
            texts[thread] = Path(f"/proc/{pid}/task/{thread}/{name}").read_text()
    return texts


def _sum_fields(status: str, name_pattern: str) -> int:
    return sum(map(int, re.findall(rf"^{name_pattern}:\s+(\d+)", status, re.MULTILINE)))


def cpu_ns_by_thread(pid: int) -> dict[str, int]:
    return {tid: int(text.split()[0]) for tid, text in _of_each_thread(pid, "schedstat").items()}


def cpu_ns(pid: int) -> int:
    """The time spent on a CPU, which the scheduler counts exactly, also for threads that ended."""
    clock = ctypes.c_int()
    if error := _libc.clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(error, f"cannot read the CPU time of process {pid}")
    return time.clock_gettime_ns(clock.value)


def context_switches(pid: int) -> int:
    statuses = _of_each_thread(pid, "status").values()
    return sum(_sum_fields(text, "(?:non)?voluntary_ctxt_switches") for text in statuses)


def resident_bytes(pid: int) -> int:
    return _sum_fields(Path(f"/proc/{pid}/status").read_text(), "VmRSS") * 1024


def peak_resident_bytes(pid: int) -> int:
    return _sum_fields(Path(f"/proc/{pid}/status").read_text(), "VmHWM") * 1024


def descriptors(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))


def direct_descriptors(pid: int) -> int:
    """Those in the tables of its rings, which keep a socket open just as ordinary ones do."""
    count = 0
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):  # It has just been closed.
            if os.readlink(link) == "anon_inode:[io_uring]":
                facts = Path(f"/proc/{pid}/fdinfo/{link.name}").read_text()
                table = facts.partition("UserFiles:")[2].partition("UserBufs:")[0]
                count += len(re.findall(r"^ *\d+: (?!<none>)", table, re.MULTILINE))
    return count


def stolen_and_used_ticks() -> tuple[int, int]:
    """On all CPUs: the time for which a hypervisor kept us waiting, and that for which we ran."""
    user, nice, system, _, _, irq, softirq, stolen = map(
        int, Path("/proc/stat").read_text().split()[1:9]
    )
    return stolen, user + nice + system + irq + softirq


def available_bytes() -> int:
    """How much more memory the machine could give to programs."""
    return _sum_fields(Path("/proc/meminfo").read_text(), "MemAvailable") * 1024
