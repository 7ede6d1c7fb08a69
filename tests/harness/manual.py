"""Finds the code in the README and the manual."""

import re

from .programs import CHECKOUT

README = CHECKOUT / "README.md"
CPP_BLOCK = re.compile(r"^( *)```cpp\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


def examples_in(page):
    """Each C++ block, by its file and line."""
    text = page.read_text()
    for block in CPP_BLOCK.finditer(text):
        line = text.count("\n", 0, block.start()) + 1
        yield f"{page.relative_to(CHECKOUT)}:{line}", block[2]


def readme_example():
    """The echo server."""
    _, source = next(examples_in(README))
    return source
