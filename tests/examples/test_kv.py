"""The key-value example, with Redis's own clients and beside a real Redis."""

import random
import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from bench.c10k.rig import readings
from harness.admin import Admin
from harness.clients import KIB, MIB, receive_exactly, receive_line, receive_to_end
from harness.programs import KV, is_sanitized
from harness.threads import shards_of
from harness.waiting import PATIENCE_S, wait_until

on_any_shards = pytest.mark.parametrize("shards", [1, 3])

SCRIPT = r"""
PING
ping hello
PING a b
ECHO ""
GET missing
SET a 1
set b "two\r\nlines\x00\xff"
SET "" empty
MGET a missing b "" a
GET
GET a b
SET a
MGET
DEL
SET a 2 NX
SET new 2 XX
SET a 3 xx
SET new 4 nx NX
MGET a new
SET a 1 NX XX
SET a 1 EX
SET a 1 EX 10 PX 10
SET a 1 EX soon
SET a 1 EX soon nonsense
SET a 1 EX 0
SET a 1 PX -1
SET a 1 EX 9223372036854775
SET a 1 PX 9223372036854775807
SET a 5 EX 1 EX 9000000000000000
INCR a
INCR fresh
INCR b
INCR a a
SET n 9223372036854775806
INCR n
INCR n
GET n
SET n -9223372036854775808
INCR n
SET n 9223372036854775808
INCR n
SET n 007
INCR n
SET n -0
INCR n
SET n +1
INCR n
SET n " 1"
INCR n
SET n ""
INCR n
EXPIRE missing 10
EXPIRE a 1000
GET a
EXPIRE a
EXPIRE a soon
EXPIRE a 10 sometimes
EXPIRE a 9223372036854775807
EXPIRE a -9223372036854775808
EXPIRE a 0
GET a
EXPIRE new -5
DEL new
DEL b b missing fresh n
MGET b fresh n ""
SET q 'it\'s \n'
SET r "\"\x4\xzz\t\\\q"
MGET q r
FROB
frob "one\r\n+OK" two
"""


def encode(*words):
    words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(it), it) for it in words)


def call(client, *words):
    """For a reply of one line."""
    client.sendall(encode(*words))
    return receive_line(client).removesuffix("\r")


def all_replies(client, requests, piece_size=MIB):
    def send():
        for start in range(0, len(requests), piece_size):
            client.sendall(requests[start:][:piece_size])
        client.shutdown(socket.SHUT_WR)

    with ThreadPoolExecutor(1) as pool:
        sent = pool.submit(send)
        replies = receive_to_end(client)
        sent.result()
    return replies


def redis_cli(*flags, script):
    command = ["redis-cli", *map(str, flags)]
    return subprocess.run(
        command, input=script, capture_output=True, check=True, timeout=PATIENCE_S
    ).stdout


class Redis:
    def __init__(self, path, cleanup):
        self.path, self._cleanup = path, cleanup

    def connect(self):
        client = self._cleanup.enter_context(socket.socket(socket.AF_UNIX))
        client.settimeout(PATIENCE_S)
        client.connect(str(self.path))
        return client


@pytest.fixture
def redis(launch, cleanup, tmp_path):
    path = tmp_path / "redis"
    server = launch("redis-server", "--port", 0, "--unixsocket", path, "--save", "", cwd=tmp_path)
    wait_until(lambda: "ready to accept" in server.output.lower(), lambda: server.output)
    return Redis(path, cleanup)


@on_any_shards
def test_redis_cli_gets_the_same_answers_as_from_redis(serve, redis, shards):
    server = serve(KV, "--shards", shards)
    ours = redis_cli("--no-raw", "-h", server.host, "-p", server.port, script=SCRIPT.encode())
    assert ours == redis_cli("--no-raw", "-s", redis.path, script=SCRIPT.encode())
    assert b"(integer) 9223372036854775807" in ours


@on_any_shards
def test_inline_commands_get_the_same_bytes_as_from_redis(serve, redis, shards):
    requests = f"{SCRIPT}\r\n \t\r\n*0\r\n*-1\r\n  PING \r\nFROB {'long ' * 50}\n".encode()
    ours = all_replies(serve(KV, "--shards", shards).connect(), requests)
    assert ours == all_replies(redis.connect(), requests)


@on_any_shards
@pytest.mark.parametrize("count, piece_size", [(5000, 16 * KIB + 1), (100, 1)])
def test_a_pipeline_is_answered_as_by_redis_however_it_is_cut(
    serve, redis, shards, count, piece_size
):
    chance = random.Random(count)
    keys = [chance.randbytes(size) for size in range(20)]

    def some_command():
        key, several = chance.choice(keys), chance.choices(keys, k=chance.randint(1, 6))
        value = chance.choice([7, chance.randbytes(chance.randrange(60))])
        choices = [("SET", key, value), ("SET", key, value, "NX"), ("GET", key), ("INCR", key)]
        choices += [("MGET", *several), ("DEL", *several), ("EXPIRE", key, 0), ("GET",)]
        return chance.choice([b"PING inline\r\n", *(encode(*each) for each in choices)])

    requests = b"".join(some_command() for _ in range(count))
    client = serve(KV, "--shards", shards).connect()
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    assert all_replies(client, requests, piece_size) == all_replies(redis.connect(), requests)


def test_a_broken_request_ends_its_connection_with_the_words_of_redis(serve, redis):
    server = serve(KV, "--shards", 2)
    for broken in (
        b"*x\r\n",
        b"*1\r\n:1\r\n",
        b"*1\r\n$-1\r\n",
        b"*1\r\n$01\r\n",
        b"*1\r\n$99999999999999999999\r\n",
        b'SET a "b\r\n',
        b"SET a 'b'c\r\n",
        b"a" * (64 * KIB + 1),
    ):
        clients = server.connect(), redis.connect()
        for client in clients:
            client.sendall(b"INCR before\r\n" + broken)
        ours, theirs = map(receive_to_end, clients)
        assert ours == theirs and b"Protocol error" in ours


@pytest.mark.parametrize(
    "start, complaint",
    [
        (b"*3\r\n$3\r\nSET\r\n$1\r\na\r\n$1000\r\n", b"over --command-limit"),
        (b"*1\r\n$9223372036854775807\r\n", b"over --command-limit"),
        (encode("DEL", *range(200)), b"over --command-limit"),
        (b"SET a %b\r\n" % (b"b" * KIB), b"over --command-limit"),
        (b"*65537\r\n", b"more than 65536 words"),
        (b"*1\r\n$2\r\nPING\r\n", b"over its length"),
        (b"POST / HTTP/1.1\r\n\r\nSET a 1\r\n", b"not HTTP"),
    ],
    ids=range(7),
)
def test_a_request_beyond_a_limit_is_refused_at_once(serve, start, complaint):
    server = serve(KV, "--shards", 1, "--command-limit", "1KiB")
    client = server.connect()
    client.sendall(start)
    assert re.fullmatch(b"-ERR [^\n]*%b\r\n" % complaint, receive_to_end(client))
    assert call(server.connect(), "GET", "a") == "$-1"


@on_any_shards
def test_redis_benchmark_loses_no_increment(serve, launch, shards):
    server = serve(KV, "--shards", shards)
    where = ["-h", server.host, "-p", server.port]
    load = ["-c", 10, "-P", 16, "-n", 8000, "-r", 50, "-t", "ping,set,get,incr", "--csv"]
    report = launch("redis-benchmark", *where, *load).expect_exit(0).output
    assert re.findall(r'^"([A-Z_]+)"', report, re.MULTILINE)[-3:] == ["SET", "GET", "INCR"]
    counters = " ".join(f"counter:{number:012}" for number in range(50))
    assert sum(map(int, redis_cli(*where, script=f"MGET {counters}".encode()).split())) == 8000


def test_a_full_store_refuses_only_what_would_grow_it(serve):
    client = serve(KV, "--shards", 1, "--memory-limit", "10KiB").connect()
    assert call(client, "SET", "a", "x" * 9900) == "+OK"
    assert call(client, "SET", "b", "x").startswith("-OOM ")
    assert call(client, "INCR", "b").startswith("-OOM ")
    assert call(client, "SET", "a", "y" * 9900) == "+OK"
    assert call(client, "DEL", "a", "b") == ":1"
    assert call(client, "SET", "b", "x" * 9900) == "+OK"


@on_any_shards
def test_expired_keys_are_freed_unasked_and_the_others_stay(serve, shards):
    server = serve(KV, "--shards", shards, "--admin", 0)
    admin, client = Admin(server), server.connect()
    assert call(client, "SET", "later", 1, "EX", 1000) == "+OK"
    kept = encode("SET", "renewed", 1, "PX", 50) + encode("SET", "renewed", 1)
    assert all_replies(server.connect(), kept) == b"+OK\r\n" * 2
    kept_bytes = admin.total("kv_stored_bytes")
    brief = b"".join(encode("SET", number, 1, "PX", 100) for number in range(2000))
    assert all_replies(server.connect(), brief) == b"+OK\r\n" * 2000
    # In one small batch, so that no backlog comes between the last two.
    counted = b"INCR counter\nEXPIRE counter 2\nINCR counter\n"
    assert all_replies(server.connect(), counted) == b":1\r\n:1\r\n:2\r\n"
    admin.await_total("kv_stored_bytes", kept_bytes)
    assert call(client, "DEL", "later", "renewed", "counter", 0) == ":2"
    assert admin.total("kv_stored_bytes") == 0


def test_a_key_that_expires_later_wakes_nobody(serve):
    server = serve(KV, "--shards", 2)
    assert call(server.connect(), "SET", "later", 1, "EX", 1000) == "+OK"

    def sleeps_on():
        before = [shard.context_switches for shard in shards_of(server)]
        time.sleep(1.2)
        return before == [shard.context_switches for shard in shards_of(server)]

    wait_until(sleeps_on, lambda: "a second without a wake-up")


def test_replies_that_are_not_read_take_little_memory_and_hold_up_nobody(serve):
    server = serve(KV, "--shards", 2)
    slow, value = server.connect(), random.randbytes(MIB)
    assert call(slow, "SET", "large", value) == "+OK"
    assert call(slow, "MGET", *["large"] * 500) == "*500"
    assert call(server.connect(), "SET", "large", "small") == "+OK"
    each = b"$%d\r\n%b\r\n" % (MIB, value)
    assert all(receive_exactly(slow, len(each)) == each for _ in range(500))
    assert is_sanitized() or readings.peak_resident_bytes(server.pid) < 200 * MIB


@on_any_shards
def test_a_value_counts_for_as_long_as_a_client_is_owed_it(serve, shards):
    server = serve(KV, "--shards", shards, "--memory-limit", f"{1536 * shards}KiB")
    client, slow, value = server.connect(), server.connect(), bytes(MIB)
    assert call(client, "SET", "large", value) == "+OK"
    assert call(slow, "MGET", *["large"] * 500) == "*500"
    assert call(client, "SET", "large", value).startswith("-OOM ")
    assert call(client, "DEL", "large") == ":1"
    assert call(client, "SET", "large", value).startswith("-OOM ")
    slow.close()
    wait_until(lambda: call(client, "SET", "large", value) == "+OK", lambda: "room")


def test_a_client_may_write_a_long_pipeline_before_it_reads(serve):
    client, word = serve(KV, "--shards", 2).connect(kernel_buffers=256 * KIB), b"x" * KIB
    assert call(client, "SET", word, word) == "+OK"
    client.sendall(encode("GET", word) * 50_000)
    replies = b"$%d\r\n%b\r\n" % (KIB, word) * 500
    assert all(receive_exactly(client, len(replies)) == replies for _ in range(100))


def test_commands_beyond_a_full_batch_need_no_more_input(serve):
    client = serve(KV, "--shards", 2).connect()
    client.sendall(b"PING\n" * 3000)
    assert receive_exactly(client, 7 * 3000) == b"+PONG\r\n" * 3000


def test_the_store_grows_in_small_steps(serve):
    """A step's memory shows how many keys it moved, as its time would on an idle machine."""
    server = serve(KV, "--shards", 1)
    client, sizes = server.connect(), []
    for start in range(0, 450_000, 1000):
        client.sendall(b"".join(b"INCR %d\n" % key for key in range(start, start + 1000)))
        assert receive_exactly(client, 4000) == b":1\r\n" * 1000
        sizes.append(readings.resident_bytes(server.pid))
    assert is_sanitized() or max(after - before for before, after in pairwise(sizes)) < 8 * MIB
