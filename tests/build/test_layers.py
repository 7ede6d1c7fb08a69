"""A layer, or a folder of net/src, includes those below it and no others."""

import json
import re
import shlex
from pathlib import Path

import pytest

from harness.programs import BUILD, CHECKOUT

# From the bottom up.
LAYERS = {
    "reactor": "pinshard/reactor/error.hpp",
    "sched": "pinshard/sched/task.hpp",
    "net": "pinshard/net/app.hpp",
}

NET = CHECKOUT / "net/src"
# From the bottom up. A folder that is not named counts as the one that it is in.
NET_FOLDERS = [
    ".",
    "diagnosis",
    "tcp",
    "tls",
    "kernel",
    "native/wire",
    "native/tcp",
    "native/ip",
    "native/transport",
    "native/dpdk",
    "native",
    "udp",
    "dns",
    "http",
    "http/client",
    "http/static_files",
    "websocket",
    "cache_stores",
    "admin",
    "app",
    "simulation",
]
# The seam with the devices lies below all of the native stack.
NATIVE_BASE = {"native/device.hpp", "native/rss.hpp"}
# Where TCP picks among what is built on it.
UPWARD = {
    ("tcp/securing.cpp", "tls"),
    ("tcp/transport_choice.cpp", "kernel"),
    ("tcp/transport_choice.cpp", "native/transport"),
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


def folder_of(path):
    name = path.resolve().relative_to(NET.resolve())
    if str(name) in NATIVE_BASE:
        return "native/wire"
    folder = next(str(each) for each in name.parents if str(each) in NET_FOLDERS)
    assert folder != "." or len(name.parts) == 1, f"add {name.parts[0]} to NET_FOLDERS"
    return folder


def test_includes_between_the_folders_of_net_run_downward():
    upward = set()
    for source in NET.rglob("*.[ch]pp"):
        below = NET_FOLDERS[: NET_FOLDERS.index(folder_of(source)) + 1]
        for header in re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE):
            if (folder := folder_of(source.parent / header)) not in below:
                upward.add((str(source.relative_to(NET)), folder))
    assert upward == UPWARD
