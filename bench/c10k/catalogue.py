"""Names the scenarios."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .options import Common
from .report import journal
from .rig import readings
from .scenarios import (
    bypass,
    connect,
    echo,
    epoll,
    http,
    https,
    idle,
    idle_websocket,
    jobs,
    kv,
    latency,
    million,
    overload,
    plan,
    primitives,
    proxy,
    rebalance,
    restarts,
    scaling,
    skew,
    soak,
    stampede,
    user_time,
)

NOTABLE_STOLEN_SHARE = 0.02


@dataclass(frozen=True)
class Scenario:
    options: type[Common]
    run: Callable[[Any], None]
    summary: str

    def run_and_note_noise(self, options: Common) -> None:
        before = readings.stolen_and_used_ticks()
        self.run(options)
        stolen, used = (b - a for a, b in zip(before, readings.stolen_and_used_ticks()))
        if (share := stolen / max(stolen + used, 1)) >= NOTABLE_STOLEN_SHARE:
            journal.remark(
                f"The hypervisor took {share:.0%} of the CPU time that this wanted, which widens "
                "the intervals and lengthens the tails."
            )


SCENARIOS = {
    module.__name__.rpartition(".")[2].replace("_", "-"): Scenario(module.Options, module.run, text)
    for module, text in (
        (echo, "echo, by connections and size"),
        (user_time, "user-space time for each echo"),
        (connect, "connections opened a second"),
        (idle, "what an idle connection costs"),
        (http, "HTTP, plain and pipelined, and checked with wrk"),
        (latency, "latency at a fixed rate"),
        (skew, "cheap requests among a few that compute"),
        (scaling, "from one shard to as many as there are cores"),
        (primitives, "the scheduler's primitives"),
        (stampede, "the lab's bursts"),
        (bypass, "the native stack against the kernel's"),
        (million, "a million connections on the native stack"),
        (epoll, "the epoll driver against a bare epoll loop"),
        (jobs, "work stealing, and the cost of tasks"),
        (https, "HTTPS on kept connections, against nginx"),
        (kv, "the key-value example against Redis"),
        (idle_websocket, "what an idle WebSocket connection costs, also with TLS"),
        (proxy, "the proxy example's memory, while a slow client downloads"),
        (overload, "more load than the HTTP server can serve"),
        (restarts, "restarts under load"),
        (rebalance, "every busy connection starts on one shard"),
        (soak, "peers of every kind for a long time: no wrong byte, and no leak"),
        (plan, "pinshard plan against a real server"),
    )
}
