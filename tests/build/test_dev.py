"""./dev explains itself, and refuses bad usage before it installs or builds anything."""

import pytest

from harness.programs import CHECKOUT

DEV = CHECKOUT / "dev"

MISUSE = {
    "frobnicate": "there is no verb 'frobnicate': see ./dev help",
    "test everything": "there is no suite 'everything': choose from reactor",
    "bench nothing": "there is no benchmark 'nothing': choose from",
    "sanitize hands": "there is no sanitizer 'hands': choose from",
    "build faster": "build takes no arguments",
}


@pytest.mark.parametrize("words", MISUSE)
def test_bad_usage_exits_2_with_one_line(launch, words):
    assert MISUSE[words] in launch(DEV, *words.split()).expect_complaint(2)


def test_help_lists_every_verb_from_any_folder(launch, tmp_path):
    lines = launch(DEV, "help", cwd=tmp_path).expect_exit(0).output.splitlines()
    first_words = {line.split()[0] for line in lines if line}
    assert first_words >= {
        "run",
        "lab",
        "test",
        "simulate",
        "build",
        "bench",
        "lint",
        "format",
        "sanitize",
    }
