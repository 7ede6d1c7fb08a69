"""Keeps one server's peers going, and turns what goes wrong for any of them into a failure."""

import asyncio
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress

from ..failure import Failure
from .event_loop import together
from .kinds import MOVES
from .messages import exchange, request
from .peer import Drained, Ended, Peer, WrongByte
from .subject import Subject
from .visits import BOTH, SURGE, VISITS, Chance, Visit, any_size, take_leave

# Each keeper takes turns among its share of the kept connections.
KEEPERS = 32
SHARE_REPLACED_IN_A_ROUND = 0.05

MEAN_PAUSE_BETWEEN_SURGES_S = 20
PAUSE_UNTIL_FIRST_MOVES_S = 0.5

MOST_VISITORS = sum(len(each.ports) for each in (*VISITS, *SURGE))


class Crowd:
    def __init__(self, subject: Subject, kept: int, round_s: float, seed: int, patience_s: float):
        """`round_s` is the mean time between a kept connection's turns."""
        self.subject, self.round_s = subject, round_s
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
    async def _judged(self, kind: str, peer: Peer) -> AsyncIterator[None]:
        where = f"from {self.subject.name}, among {kind} over {peer.port_name}"
        try:
            async with asyncio.timeout(self._patience_s):
                yield
        except Drained:
            self.subject.seen["drained"] += 1
        except WrongByte as wrong:
            raise Failure(f"a wrong byte {where}: {wrong}") from None
        except Ended as how:
            if not peer.may_be_dropped_as_late:
                raise Failure(f"a lost reply {where}: the connection was {how}") from None
            self.subject.seen["late"] += 1
        except TimeoutError:
            raise Failure(f"no answer {where} within {self._patience_s:g} s") from None
        except OSError as error:
            raise Failure(f"no connection {where}: {error}") from None

    async def _open_kept(self, index: int) -> None:
        if index in self._kept:
            self._kept[index].close()
        peer = self._kept[index] = Peer(self.subject, BOTH[index % len(BOTH)])
        async with self._judged("kept connections", peer):
            await peer.connect()

    async def _echo_on_kept(self, index: int, chance: Chance, *, then_leave: bool = False) -> bool:
        """Says whether all went without a drain."""
        peer = self._kept[index]
        async with self._judged("kept connections", peer):
            await exchange(peer, request(peer, chance, any_size(chance)))
            if then_leave:
                await take_leave(peer, chance)
            return True
        return False

    async def _replace_kept(self, index: int, chance: Chance) -> None:
        """With an echo at once, since the next restart may come before its next turn."""
        await self._open_kept(index)
        while not await self._echo_on_kept(index, chance):
            await self._open_kept(index)

    async def _use_kept(self, index: int, chance: Chance, *, then_replace: bool) -> None:
        if has_lasted := await self._echo_on_kept(index, chance, then_leave=then_replace):
            self.subject.seen["kept replies"] += 1
        if then_replace or not has_lasted:
            await self._replace_kept(index, chance)

    async def _keep(self, share: range) -> None:
        chance = self._chance(f"keeper {share.start}")
        while True:
            for index in share:
                if not await self.pause(chance.uniform(0.5, 1.5) * self.round_s / len(share)):
                    return
                replaced = chance.random() < SHARE_REPLACED_IN_A_ROUND
                await self._use_kept(index, chance, then_replace=replaced)

    async def _visit_once(self, visit: Visit, port: str, chance: Chance) -> None:
        with closing(Peer(self.subject, port)) as peer:
            async with self._judged(visit.name, peer):
                if visit.has_small_buffers:
                    peer.shrink_kernel_buffers()
                await peer.connect()
                await visit.behave(peer, chance)
                if visit.takes_leave:
                    await take_leave(peer, chance)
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
            await self._replace_kept(index, chance)

    async def call_the_roll(self) -> None:
        """Opens the kept connections, and makes an exchange on each."""
        await together(*map(self._call_the_roll, self._shares))

    async def _dismiss(self, share: range) -> None:
        chance = self._chance(f"dismissal {share.start}")
        for index in share:
            await self._echo_on_kept(index, chance, then_leave=True)

    async def dismiss(self) -> None:
        """Makes a last exchange on every kept connection."""
        await together(*map(self._dismiss, self._shares))

    async def run(self) -> None:
        """Until stop(), after which every visit is still seen to its end."""
        visits = (self._visit(visit, port) for visit in VISITS for port in visit.ports)
        await together(*map(self._keep, self._shares), *visits, self._surge())

    def stop(self) -> None:
        self._time_is_up.set()

    def close(self) -> None:
        while self._kept:
            self._kept.popitem()[1].close()
