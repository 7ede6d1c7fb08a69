"""Finds the checkout, the build under test and its programs."""

import json
import os
import re
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PINSHARD_TEST_BUILD", CHECKOUT / "build")).absolute()

ECHO = BUILD / "bin" / "pinshard-echo"
LAB = BUILD / "bin" / "pinshard-lab"
CLI = BUILD / "bin" / "pinshard"
SAMPLE_APP = BUILD / "bin" / "sample-app"
INSPECTED_APP = BUILD / "bin" / "inspected-app"
CHAT = BUILD / "bin" / "example-chat"
GATEWAY = BUILD / "bin" / "example-gateway"
KV = BUILD / "bin" / "example-kv"
PROXY = BUILD / "bin" / "example-proxy"
SIMULATE = BUILD / "bin" / "simulate"


def _meson_info(subject):
    return json.loads((BUILD / "meson-info" / f"intro-{subject}.json").read_text())


def project_version():
    return _meson_info("projectinfo")["version"]


def is_sanitized():
    options = {option["name"]: option["value"] for option in _meson_info("buildoptions")}
    return options["b_sanitize"] != "none"


def built_with(feature):
    text = (BUILD / "tests" / "built_with.hpp").read_text()
    return dict(re.findall(r"PINSHARD_BUILT_WITH_(\w+) (\d)", text))[feature.upper()] == "1"


def skip_without(feature):
    if not built_with(feature):
        pytest.skip(f"this build is without {feature}")
