"""The frozen folders beside this file, of which each release that adds anything has one."""

import re
import tomllib
from pathlib import Path

HERE = Path(__file__).parent
FOLDERS = sorted(path for path in HERE.glob("[0-9]*") if path.is_dir())
SOURCES = [source for folder in FOLDERS for source in sorted(folder.glob("*.cpp"))]

# It checks nothing by itself: the scenarios run it, under this name.
SERVER_SOURCE, SERVER = "server.cpp", "shop"


def short_name(path):
    return str(path.relative_to(HERE))


def expand(text, words):
    """Puts in each {name} that `words` has, and leaves other braces alone."""
    return re.sub(
        r"\{(\w+)\}",
        lambda name: expand(words[name[1]], words) if name[1] in words else name[0],
        text,
    )


def _scenarios():
    for folder in FOLDERS:
        for file in folder.glob("commands.toml"):
            tables = tomllib.loads(file.read_text())
            words = tables.pop("words", {})
            for name, steps in tables.items():
                yield f"{folder.name}/{name}", (folder, words, steps)


SCENARIOS = dict(_scenarios())
