"""The program behind `./dev simulate`: its output, its replays and its usage."""

import re

import pytest

from harness.programs import SIMULATE

DIGEST = re.compile(r"[0-9a-f]{16}")

MISUSE = {
    "--seed": "--seed needs a value",
    "--seed x": '--seed takes a whole number from 0 to 2^64 - 1, not "x"',
    "--seed -1": "--seed takes a whole number",
    "--seed 18446744073709551616": "--seed takes a whole number",
    "--seeds=0": "--seeds takes a whole number from 1",
    "--seed 1 --seeds 2": "leave out --seeds",
    "--trace": "--trace needs --seed",
    "--scenario nothing": "--scenario takes one of: streams",
    "--sead 1": 'there is no option "--sead"',
}


def last_line_of(launch, *words):
    return launch(SIMULATE, *words).expect_exit(0).output.splitlines()[-1]


def test_a_seed_ends_with_a_digest_that_is_the_same_in_every_process(launch):
    seeds = [*range(22), 2**64 - 1]
    digests = [last_line_of(launch, "--seed", seed) for seed in seeds]
    assert all(DIGEST.fullmatch(each) for each in digests)
    assert len(set(digests)) == len(seeds)
    assert digests == [last_line_of(launch, f"--seed={seed}") for seed in seeds]


def test_a_trace_shows_the_events_and_does_not_change_them(launch):
    words = ("--scenario", "streams", "--seed", "5")
    traced = launch(SIMULATE, *words, "--trace").expect_exit(0)
    assert re.search(r"host 2 shard \d+ +receive gives \d+", traced.log)
    assert traced.output.splitlines()[-1] == last_line_of(launch, *words)


def test_many_seeds_give_a_progress_line_and_the_cost_of_stealing_on_64_shards(launch):
    output = launch(SIMULATE, "--seeds", "30", "--from", "1000").expect_exit(0).output
    assert re.search(r"^30 of 30 seeds passed, \d+ a second", output, re.MULTILINE)
    assert re.search(r"^wake-ups / steal attempts per job.* 64 ", output, re.MULTILINE)


@pytest.mark.parametrize("words", MISUSE)
def test_bad_usage_exits_2_with_one_line(launch, words):
    assert MISUSE[words] in launch(SIMULATE, *words.split()).expect_complaint(2)
