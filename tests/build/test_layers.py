"""The build lets a layer include those below it, and no others."""

import json
import shlex
from pathlib import Path

import pytest

from harness.programs import BUILD

# From the bottom up.
LAYERS = {
    "reactor": "pinshard/reactor/error.hpp",
    "sched": "pinshard/sched/task.hpp",
    "net": "pinshard/net/app.hpp",
}


def include_flags_of(layer):
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    entry = next(each for each in commands if each["output"].startswith(f"{layer}/"))
    folders = [word[2:] for word in shlex.split(entry["command"]) if word.startswith("-I")]
    return [f"-I{Path(entry['directory'], folder)}" for folder in folders]


@pytest.mark.parametrize("included", LAYERS)
@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_finds_the_headers_of_itself_and_those_below_it_only(check_syntax, layer, included):
    source = f"#if !__has_include(<{LAYERS[included]}>)\n#error out of reach\n#endif\n"
    # Without the system's folders, where the machine may have an installed copy of every layer.
    compiler = check_syntax(source, "-nostdinc", *include_flags_of(layer))
    order = list(LAYERS)
    if order.index(included) <= order.index(layer):
        compiler.expect_exit(0)
    else:
        assert "out of reach" in compiler.expect_exit(1).log
