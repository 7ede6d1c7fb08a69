"""An admin port for the `python_server` fixture, whose server works at steady, known rates."""

import json
import threading

from .http_mock import HttpMock, reply
from .waiting import PATIENCE_S

# Its clock moves this far for each sample, so no figure depends on the real one.
SECONDS_PER_SAMPLE = 2
BOUNDS_S = [16e-6 * 2**bucket for bucket in range(21)]


class SteadyServer:
    """Shard N has N + 1 times shard 0's traffic. A test may set any field at any time."""

    def __init__(self, shards=2):
        self.shards = shards
        self.pid = 4242
        self.samples = 0
        # Changes each document before it is sent.
        self.edit = lambda document: None
        self.hangs_up = False
        self.may_answer = threading.Event()
        self.may_answer.set()
        self._http = HttpMock(self._answer)

    def __call__(self, peer):
        if not self.hangs_up:
            self._http(peer)

    def _answer(self, request):
        if (request.method, request.target) != ("GET", "/stats"):
            return reply(404)
        self.may_answer.wait(PATIENCE_S)
        self.samples += 1
        document = self._document(self.samples * SECONDS_PER_SAMPLE)
        self.edit(document)
        return reply(body=json.dumps(document).encode())

    def _document(self, seconds):
        return {
            "format": 1,
            "program": "steady",
            "version": "1.2.3",
            "pid": self.pid,
            "state": "serving",
            "uptime_seconds": seconds,
            "backend": "io_uring",
            "resident_bytes": 12 << 20,
            "open_files_limit": 20000,
            "global_jobs": 5,
            "queued_blocking_calls": 6,
            "time_buckets_seconds": BOUNDS_S,
            "shards": [_shard(index, seconds) for index in range(self.shards)],
            "metrics": [],
        }


def _histogram(counts_by_bucket):
    counts = [counts_by_bucket.get(bucket, 0) for bucket in range(len(BOUNDS_S) + 1)]
    return {"counts": counts, "sum_seconds": 0.5}


def _shard(index, seconds):
    weight = index + 1
    work = weight * seconds
    rates = {
        "requests": 1000,
        "receives": 1500,
        "bytes_received": 2048,
        "bytes_sent": 3 << 20,
        "jobs_stolen": 7,
        "moves_out": 8,
        "moves_in": 9,
        "requests_shed": 11,
    }
    return {
        "shard": index,
        "cpu": 10 + index,
        "busy_seconds": min(0.2 * work, seconds),
        "stalled_seconds": 0.0,
        "stalls": weight,
        "open_connections": 100 * weight,
        "ready_tasks": 3 * weight,
        "queued_jobs": 2 * weight,
        "queue_bytes": 4096 * weight,
        # Each has a past, which a rate must leave out.
        "counters": {name: 10**9 + rate * work for name, rate in rates.items()},
        "request_time": _histogram({1: 900 * work, 6: 100 * work, 15: 10**9}),
        "queue_delay": _histogram({3: 1000 * work, 15: 10**9}),
    }
