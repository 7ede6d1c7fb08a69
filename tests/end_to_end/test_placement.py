"""Shards are named threads, pinned to CPUs that the process is allowed."""

import os
from collections import Counter

from harness import confinement
from harness.clients import ask, echoes
from harness.programs import ECHO, SAMPLE_APP
from harness.threads import shards_of

ALLOWED = sorted(os.sched_getaffinity(0))


def test_each_shard_is_a_named_thread_on_a_cpu_of_its_own(serve):
    cpus = ALLOWED[:4]
    shards = shards_of(serve(ECHO, "--shards", len(cpus), under=confinement.only_cpus(cpus)))
    assert [shard.name for shard in shards] == [f"shard-{n}" for n in range(len(cpus))]
    assert sorted(sorted(shard.cpus) for shard in shards) == [[cpu] for cpu in cpus]


def test_by_default_the_shards_come_from_the_allowed_cpus_alone(serve):
    server = serve(ECHO, under=confinement.only_cpus(ALLOWED[-1:]))
    assert [shard.cpus for shard in shards_of(server)] == [{ALLOWED[-1]}]
    assert "with 1 shard " in server.log


def test_the_cpus_flag_chooses_the_cpus(serve):
    server = serve(ECHO, "--cpus", ALLOWED[-1])
    assert [shard.cpus for shard in shards_of(server)] == [{ALLOWED[-1]}]


def test_a_cpu_outside_the_allowed_set_is_refused_with_the_choices(launch_server):
    cpu = ALLOWED[0]
    server = launch_server(ECHO, "--cpus", cpu + 1, under=confinement.only_cpus([cpu]))
    assert server.expect_complaint(2).endswith(
        f"CPU {cpu + 1} is not available to this process: choose from {cpu}"
    )


def test_more_shards_than_cpus_work_after_a_warning(serve):
    server = serve(ECHO, "--shards", 3, under=confinement.only_cpus(ALLOWED[:1]))
    assert "warning 3 shards share 1 CPU" in server.log
    assert [shard.cpus for shard in shards_of(server)] == [{ALLOWED[0]}] * 3
    assert all(echoes(server.connect()) for _ in range(3))


def test_connections_spread_evenly_over_the_shards(serve):
    server = serve(SAMPLE_APP, "--shards", 3)
    clients = [server.connect() for _ in range(30)]
    assert Counter(ask(client, "shard") for client in clients) == {"0": 10, "1": 10, "2": 10}
