"""Keeps one server's peers going, and turns what goes wrong for any of them into a failure."""

import asyncio
import random
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress

from ..failure import Failure
from .event_loop import together
from .kinds import MOVES
from .messages import exchange, request
from .peer import Drained, Ended, Peer, WrongByte
from .subject import Subject
from .visits import BOTH, SURGE, VISITS, Chance, Visit, any_size

# Each keeper takes turns among its share of the kept connections.
KEEPERS = 32
ROUND_S = 20
SHARE_REPLACED_IN_A_ROUND = 0.05

MEAN_PAUSE_BETWEEN_SURGES_S = 20
PAUSE_UNTIL_FIRST_MOVES_S = 0.5
# A little under the shortest timeout of the server's impatient ports.
IMPATIENCE_S = 0.1

MOST_VISITORS = sum(len(each.ports) for each in (*VISITS, *SURGE))


class Crowd:
    def __init__(self, subject: Subject, kept: int, seed: int, patience_s: float):
        self.subject = subject
        self._seed, self._patience_s = seed, patience_s
        self._kept: dict[int, Peer] = {}
        self._shares = [range(first, kept, KEEPERS) for first in range(min(KEEPERS, kept))]
        self._time_is_up = asyncio.Event()

    def _chance(self, purpose: str) -> Chance:
        return random.Random(f"{self._seed} {self.subject.name} {purpose}")

    async def pause(self, seconds: float) -> bool:
        """Says whether the soak goes on."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._time_is_up.wait()
        return not self._time_is_up.is_set()

    @asynccontextmanager
    async def _judged(self, kind: str, port: str) -> AsyncIterator[None]:
        where = f"from {self.subject.name}, among {kind} over {port}"
        began = time.monotonic()
        try:
            async with asyncio.timeout(self._patience_s):
                yield
        except Drained:
            self.subject.seen["drained"] += 1
        except WrongByte as wrong:
            raise Failure(f"a wrong byte {where}: {wrong}") from None
        except Ended as how:
            # On a busy machine an impatient port may drop a peer before it has had its say.
            if not port.startswith("impatient") or time.monotonic() - began < IMPATIENCE_S:
                raise Failure(f"a lost reply {where}: the connection was {how}") from None
        except TimeoutError:
            raise Failure(f"no answer {where} within {self._patience_s:g} s") from None
        except OSError as error:
            raise Failure(f"no connection {where}: {error}") from None

    async def _open_kept(self, index: int) -> None:
        port = BOTH[index % len(BOTH)]
        if index in self._kept:
            self._kept[index].close()
        self._kept[index] = Peer(self.subject, port)
        async with self._judged("kept connections", port):
            await self._kept[index].connect()

    async def _use_kept(self, index: int, chance: Chance, *, then_replace: bool) -> None:
        peer, stays = self._kept[index], False
        async with self._judged("kept connections", BOTH[index % len(BOTH)]):
            await exchange(peer, request(peer, chance, any_size(chance)))
            stays = not then_replace
        if not stays:
            await self._open_kept(index)

    async def _keep(self, share: range) -> None:
        chance = self._chance(f"keeper {share.start}")
        while True:
            for index in share:
                if not await self.pause(chance.uniform(0.5, 1.5) * ROUND_S / len(share)):
                    return
                replaced = chance.random() < SHARE_REPLACED_IN_A_ROUND
                await self._use_kept(index, chance, then_replace=replaced)

    async def _visit_once(self, visit: Visit, port: str, chance: Chance) -> None:
        with closing(Peer(self.subject, port)) as peer:
            async with self._judged(visit.name, port):
                if visit.has_small_buffers:
                    peer.shrink_kernel_buffers()
                await peer.connect()
                await visit.behave(peer, chance)
                self.subject.seen[visit.name] += 1

    async def _visit(self, visit: Visit, port: str) -> None:
        chance = self._chance(f"{visit.name} {port}")
        await self._visit_once(visit, port, chance)
        while await self.pause(chance.uniform(0, 2 * visit.mean_pause_s)):
            await self._visit_once(visit, port, chance)

    async def _surge(self) -> None:
        chance = self._chance("surges")
        while True:
            await together(
                *(
                    self._visit_once(visit, port, random.Random(chance.random()))
                    for visit in SURGE
                    for port in visit.ports
                )
            )
            await self.subject.read_counters()
            has_moved = all(self.subject.counts[key] for key in MOVES.values())
            mean_s = MEAN_PAUSE_BETWEEN_SURGES_S if has_moved else PAUSE_UNTIL_FIRST_MOVES_S
            if not await self.pause(chance.uniform(0.5, 1.5) * mean_s):
                return

    async def _call_the_roll(self, share: range) -> None:
        chance = self._chance(f"roll {share.start}")
        for index in share:
            if index not in self._kept:
                await self._open_kept(index)
            await self._use_kept(index, chance, then_replace=False)

    async def call_the_roll(self) -> None:
        """Makes an exchange on every kept connection. The first call opens them."""
        await together(*map(self._call_the_roll, self._shares))

    async def run(self) -> None:
        """Until stop(), after which every visit is still seen to its end."""
        visits = (self._visit(visit, port) for visit in VISITS for port in visit.ports)
        await together(*map(self._keep, self._shares), *visits, self._surge())

    def stop(self) -> None:
        self._time_is_up.set()

    def close(self) -> None:
        while self._kept:
            self._kept.popitem()[1].close()
