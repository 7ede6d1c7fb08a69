"""The dashboard in a real browser. What each scenario checks is in scenarios.js."""

from pathlib import Path

import pytest

from harness.programs import LAB


@pytest.fixture
def play(launch, serve):
    def start(scenario, *flags, ttl="1h"):
        lab = serve(LAB, "--shards", 2, "--ttl", ttl, *flags)
        script = Path(__file__).with_name("scenarios.js")
        return launch("node", script, scenario, f"http://127.0.0.1:{lab.port}/").expect_exit(0)

    return start


def test_a_stampede_is_drawn_beside_its_cure(play):
    play("stampede")


def test_an_entry_ages_through_fresh_and_stale(play):
    play("ageing", ttl="5s")


def test_a_key_cannot_inject_markup(play):
    play("markup")


def test_it_fits_a_phone(play):
    play("phone")


def test_it_says_when_the_lab_does_not_answer_and_recovers(play):
    play("outage")


@pytest.mark.parametrize("shared, shown", [(False, "2 computations"), (True, "1 computation")])
def test_it_gives_the_count_of_all_processes(play, serve, tmp_path, shared, shown):
    store = ["--store", f"file:{tmp_path}" if shared else "memory"]
    peer = serve(LAB, "--shards", 1, *store)
    assert play("fleet", "--peers", f"127.0.0.1:{peer.port}", *store).output.strip() == shown
