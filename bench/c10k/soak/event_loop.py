"""Runs coroutines so that a failure or an interruption comes out as one plain exception."""

import asyncio
import signal
from collections.abc import Coroutine
from contextlib import ExitStack

Work = Coroutine[None, None, None]


async def together(*parts: Work) -> None:
    """The first failure ends the others, and is raised as itself.

    Debian's asyncio.TaskGroup would leave the caller marked as cancelled, and its next timeout
    would then end it without a word.
    """
    tasks = [asyncio.create_task(part) for part in parts]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def run(work: Work) -> None:
    """A KeyboardInterrupt inside a task would wreck the loop, so a signal cancels the work."""
    with ExitStack() as handlers, asyncio.Runner() as runner:
        loop = runner.get_loop()
        task = loop.create_task(work)
        for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(ending) is signal.default_int_handler:
                handlers.callback(signal.signal, ending, signal.default_int_handler)
                loop.add_signal_handler(ending, task.cancel)
        try:
            loop.run_until_complete(task)
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None
