"""Declares a scenario's options once, as the fields of a dataclass, and makes flags of them."""

import argparse
import dataclasses
import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

Value = TypeVar("Value")

SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, None: 1}


@dataclass(frozen=True)
class Common:
    programs: Path


def parse_count(text: str, most: float = math.inf) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    if int(text) > most:
        raise argparse.ArgumentTypeError(f"{text} is over the limit of {most}")
    return int(text)


def parse_counts(text: str, most: float) -> tuple[int, ...]:
    return tuple(sorted({parse_count(each, most) for each in text.split(",")}))


def parse_choices(text: str, known: Collection[str], what: str) -> tuple[str, ...]:
    chosen = tuple(dict.fromkeys(text.split(",")))
    for each in chosen:
        if each not in known:
            message = f"{each!r} is no {what}: choose from {', '.join(known)}"
            raise argparse.ArgumentTypeError(message)
    return chosen


def _as_seconds(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)(ms|s|min|m|h)?", text)
    return float(match[1]) * SECONDS_PER_UNIT[match[2]] if match else 0


def parse_seconds(text: str, most: str = "60m") -> float:
    if not 0.001 <= (seconds := _as_seconds(text)) <= _as_seconds(most):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time from 1ms to {most}, such as 5s")
    return seconds


def _field(default: Value, usage: str, meaning: str, **how: Any) -> Value:
    name, metavar = usage.split()
    metadata = {"flag": name, "how": {"metavar": metavar, "help": meaning, **how}}
    return dataclasses.field(default=default, metadata=metadata)


def flag(usage: str, parse: Callable[[str], Value], default: str, meaning: str) -> Value:
    """`usage` is the flag and what follows it, as in `--pairs N`."""
    return _field(parse(default), usage, f"{meaning} (default {default})", type=parse)


def optional(usage: str, parse: Callable[[str], Value], meaning: str) -> Value | None:
    return _field(None, usage, meaning, type=parse)


def repeated(usage: str, parse: Callable[[str], Value], meaning: str) -> tuple[Value, ...]:
    return _field((), usage, f"{meaning} (may be repeated)", type=parse, action="append")


def count(name: str, default: int, meaning: str, most: float = math.inf) -> int:
    return flag(f"{name} N", lambda text: parse_count(text, most), str(default), meaning)


def counts(name: str, default: str, meaning: str, most: float = math.inf) -> tuple[int, ...]:
    return flag(f"{name} N,...", lambda text: parse_counts(text, most), default, meaning)


def seconds(name: str, default: str, meaning: str, most: str = "60m") -> float:
    return flag(f"{name} TIME", lambda text: parse_seconds(text, most), default, meaning)


def add_flags(parser: argparse.ArgumentParser, kind: type[Common]) -> None:
    for field in dataclasses.fields(kind):
        if field.metadata:
            how = field.metadata["how"]
            parser.add_argument(field.metadata["flag"], dest=field.name, default=None, **how)


def fill(kind: type[Common], given: Mapping[str, Any]) -> Common:
    """Takes from `given` what it has for this kind's fields. The rest keep their defaults."""
    names = {field.name for field in dataclasses.fields(kind)}
    chosen = {name: value for name, value in given.items() if name in names and value is not None}
    return kind(**{name: tuple(v) if isinstance(v, list) else v for name, v in chosen.items()})
