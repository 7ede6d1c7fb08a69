"""Watches the proxy example's memory while a slow client downloads from a fast upstream."""

import http.client
import http.server
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from .. import options as option
from ..failure import Failure
from ..report import cells, journal
from ..report.record import Axis, Plot, Series
from ..rig import servers
from ..rig.host import Running
from ..rig.processes import ANSWER_TIMEOUT_S
from ..rig.track import LOOPBACK, TrackOptions, open_track

MEGABYTE = 1_000_000
# A body is this again and again. No buffer has such a size, so a piece that is lost shows.
BLOCK = os.urandom(MEGABYTE)

TARGET_GROWTH_BYTES = cells.MIB
TARGET_PEAK_BYTES = 16 * cells.MIB


@dataclass(frozen=True)
class Options(option.Common):
    megabytes: int = option.count("--megabytes", 1000, "the size of the download", most=100_000)
    pace: int = option.count("--pace", 50, "megabytes that the client reads in a second")
    pause_seconds: float = option.seconds("--pause", "2s", "how long it stops halfway", most="20s")


class _Download(http.server.BaseHTTPRequestHandler):
    """GET /N gives N megabytes, as fast as they are taken."""

    protocol_version = "HTTP/1.1"
    sent_megabytes = 0

    def handle(self) -> None:
        with suppress(ConnectionError):  # The client says what went wrong.
            super().handle()

    def do_GET(self) -> None:
        megabytes = int(self.path[1:])
        self.send_response_only(200)
        self.send_header("Content-Length", str(megabytes * MEGABYTE))
        self.end_headers()
        for count in range(megabytes):
            self.wfile.write(BLOCK)
            _Download.sent_megabytes = count + 1


@contextmanager
def _upstream() -> Iterator[str]:
    with http.server.ThreadingHTTPServer((LOOPBACK, 0), _Download) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}"
        finally:
            server.shutdown()


def _download(proxy: Running, megabytes: int) -> Iterator[int]:
    """Checks each megabyte, and then yields how many have come."""
    with closing(http.client.HTTPConnection(proxy.address, proxy.port, ANSWER_TIMEOUT_S)) as link:
        try:
            link.request("GET", f"/{megabytes}")
            reply = link.getresponse()
        except http.client.HTTPException as error:
            raise Failure(f"the proxy's response is malformed: {error!r}") from error
        for count in range(1, megabytes + 1):
            if reply.status != 200 or reply.read(MEGABYTE) != BLOCK:
                raise Failure(f"megabyte {count} is wrong or missing, with status {reply.status}")
            yield count


def judge(rest: int, samples: Sequence[int], peak: int) -> None:
    """A proxy that took in the whole body at once would be flat afterwards, hence the peak."""
    growth = max(samples) - max(samples[: len(samples) // 10 + 1])
    for label, size, target in (
        ("peak over rest", max(peak, *samples) - rest, TARGET_PEAK_BYTES),
        ("growth after a tenth", growth, TARGET_GROWTH_BYTES),
    ):
        verdict = cells.Verdict(f"at most {cells.size(target)}", size <= target)
        journal.row(label, cells.size(size), verdict)


def _watch(options: Options, proxy: Running) -> None:
    rest, samples, most_ahead = proxy.total("resident_bytes"), [], 0
    due = began = time.monotonic()
    for count in _download(proxy, options.megabytes):
        journal.progress(f"{count:,} of {options.megabytes:,} MB")
        due += 1 / options.pace + options.pause_seconds * (count == options.megabytes // 2)
        time.sleep(max(0, due - time.monotonic()))
        samples.append(proxy.total("resident_bytes"))
        most_ahead = max(most_ahead, _Download.sent_megabytes - count)
    journal.row("every byte checked in", cells.duration((time.monotonic() - began) * 1e9))
    journal.row("upstream ahead by", cells.size(most_ahead * MEGABYTE), "at most, in any buffers")
    journal.row("resident at rest", cells.size(rest))
    judge(rest, samples, proxy.total("peak_resident_bytes"))
    points = [(float(count), size / cells.MIB) for count, size in enumerate([rest, *samples])]
    line = Series("pinshard", points[:: len(points) // 50 + 1])
    journal.plot(Plot("proxy", "The proxy's memory", Axis("MB read"), Axis("resident MiB"), [line]))


def run(options: Options) -> None:
    with open_track(TrackOptions(options.programs)) as track, _upstream() as url:
        ours = servers.example("proxy", "--upstream", url)
        track.has(ours)
        journal.heading(f"{options.megabytes:,} MB to a client that reads {options.pace} a second")
        with track.serve(ours) as proxy, proxy.blamed_if_dead():
            _watch(options, proxy)
