"""The reverse proxy, with curl and wrk in front of it and nginx behind."""

import http.client
import json
import random
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from bench.c10k.rig.nginx import configuration
from harness.admin import Admin
from harness.clients import MIB, receive_to_end, send_until_blocked
from harness.programs import PROXY, is_sanitized
from harness.python_server import serving
from harness.waiting import PATIENCE_S, wait_until

HUGE = (32 if is_sanitized() else 256) * MIB

NGINX_HTTP = """
  client_max_body_size 0;
  server {
    %s
    root site;
    dav_methods PUT;
    add_header X-Connection $connection always;
    location = /hello { return 200 "Hello, World!"; }
    location /zipped/ { alias site/; gzip on; gzip_types *; gzip_proxied any; }
    location /small/ { client_max_body_size 1k; }
  }
"""


class Nginx:
    def __init__(self, launch, folder, port, identity=None):
        self._launch = launch
        self._folder = folder
        self._port = port
        self.site = folder / "site"
        self.site.mkdir(parents=True)
        self.url = f"{'https' if identity else 'http'}://127.0.0.1:{port}"
        listen = f"listen 127.0.0.1:{port} reuseport"
        if identity:
            listen += f" ssl; ssl_certificate {identity.certificate}"
            listen += f"; ssl_certificate_key {identity.key}"
        text = configuration(events="worker_connections 512;", http=NGINX_HTTP % f"{listen};")
        (folder / "nginx.conf").write_text(text)
        self.start()

    def start(self):
        self.process = self._launch("nginx", "-p", self._folder, "-c", "nginx.conf", "-e", "stderr")
        wait_until(self._listens, lambda: f"nginx, which said:\n{self.process.log}")

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.expect_exit(-signal.SIGKILL)

    def add_huge_file(self):
        with open(self.site / "huge", "wb") as file:
            file.truncate(HUGE)


@pytest.fixture
def start_nginx(cleanup, launch, tmp_path):
    """Its port stays bound here, so nothing else can take it while nginx is down."""

    def start(identity=None):
        holder = cleanup.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        holder.bind(("127.0.0.1", 0))
        return Nginx(launch, tmp_path / "nginx", holder.getsockname()[1], identity)

    return start


@pytest.fixture
def nginx(start_nginx):
    return start_nginx()


@pytest.fixture
def start_proxy(serve):
    def start(upstream, *flags, **options):
        usual = ["--shards", 1, "--admin", 0, "--shed-delay", 0, "--drain-timeout", "1s"]
        proxy = serve(PROXY, "--upstream", upstream, *usual, *flags, **options)
        proxy.url = f"{'https' if '--tls-cert' in flags else 'http'}://127.0.0.1:{proxy.port}"
        return proxy

    return start


def curl_command(*arguments):
    return ["curl", "-q", "-sS", "--noproxy", "*", *map(str, arguments)]


def curl(*arguments, body=None):
    done = subprocess.run(
        curl_command(*arguments), input=body, capture_output=True, timeout=PATIENCE_S
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def ask(*arguments, body=None):
    """Gives the status and the fields."""
    form = "%{http_code}%{header_json}"
    output = curl("-o", "/dev/null", "-w", form, *arguments, body=body)
    return int(output[:3]), json.loads(output[3:])


def begin_get(proxy, path):
    """Gives a response whose body has not been read, and cannot hide in the kernel's buffers."""
    client = proxy.connect(kernel_buffers=65536)
    client.sendall(f"GET {path} HTTP/1.1\r\nHost: here\r\n\r\n".encode())
    response = http.client.HTTPResponse(client)
    response.begin()
    assert response.status == 200
    return response


def peak_memory(process):
    return (
        int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) << 10
    )


def test_clients_share_one_connection_to_the_upstream(nginx, start_proxy):
    proxy = start_proxy(nginx.url)
    assert curl(f"{proxy.url}/hello") == b"Hello, World!"
    answers = [ask(f"{proxy.url}{path}") for path in ("/hello", "/missing", "/hello")]
    assert [status for status, _ in answers] == [200, 404, 200]
    assert len({fields["x-connection"][0] for _, fields in answers}) == 1


def test_head_ranges_and_validators_pass_through(nginx, start_proxy):
    (nginx.site / "file").write_bytes(b"0123456789")
    url = f"{start_proxy(nginx.url).url}/file"
    status, fields = ask("--head", url)
    assert (status, fields["content-length"]) == (200, ["10"])
    assert len(fields["date"]) == 1
    assert ask("-H", f"If-None-Match: {fields['etag'][0]}", url)[0] == 304
    assert curl("--range", "2-4", url) == b"234"


def test_only_end_to_end_fields_pass_either_way(start_proxy):
    heads = []

    def upstream(peer):
        with peer.makefile("rb") as lines:
            heads.append(b"".join(iter(lines.readline, b"\r\n")).decode())
        peer.sendall(
            b"HTTP/1.1 200 OK\r\nConnection: close, X-Private\r\nX-Private: 1\r\nKeep-Alive: 5\r\n"
            b"Set-Cookie: a=1\r\nSet-Cookie: b=2\r\n\r\nuntil the close"
        )

    sent = ["Connection: x-hop, TE", "X-Hop: 1", "TE: trailers", "Proxy-Authorization: x"]
    sent += ["X-Forwarded-For: forged", "Host: site.test", "User-Agent:", "Accept: a/b"]
    with serving(upstream) as server:
        proxy = start_proxy(f"http://127.0.0.1:{server.port}/")
        flags = [word for field in sent for word in ("-H", field)]
        status, fields = ask(*flags, "--request-target", "http://site.test/a%20b?c=d", proxy.url)
    assert heads[0].splitlines() == [
        "GET /a%20b?c=d HTTP/1.1",
        f"Host: 127.0.0.1:{server.port}",
        "Accept: a/b",
        "X-Forwarded-For: 127.0.0.1",
        "X-Forwarded-Host: site.test",
        "X-Forwarded-Proto: http",
        "Via: 1.1 pinshard",
    ]
    assert (status, set(fields)) == (200, {"date", "set-cookie", "transfer-encoding"})
    assert fields["set-cookie"] == ["a=1", "b=2"]


@pytest.mark.parametrize(
    "method, sent, status, passed_on",
    [
        ("OPTIONS", "0", 204, []),
        ("TRACE", "0", 501, []),
        ("OPTIONS", "1", 200, ["0"]),
        ("TRACE", "10", 200, ["9"]),
        ("GET", "0", 200, ["0"]),
    ],
)
def test_max_forwards_counts_down_for_options_and_trace(
    start_proxy, method, sent, status, passed_on
):
    seen = []

    def upstream(peer):
        with peer.makefile("rb") as lines:
            head = b"".join(iter(lines.readline, b"\r\n")).decode()
        seen.extend(re.findall(r"(?i)max-forwards: (.*)\r", head))
        peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

    with serving(upstream) as server:
        proxy = start_proxy(f"http://127.0.0.1:{server.port}")
        assert ask("-X", method, "-H", f"max-forwards: {sent}", proxy.url)[0] == status
    assert seen == passed_on


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.needs("openssl")
def test_large_bodies_go_up_and_down_through_tls(nginx, start_proxy, authority, tmp_path, chunked):
    proxy = start_proxy(nginx.url, *authority.issue().flags)
    trust = ["--cacert", authority.certificate]
    data = random.randbytes(8 * MIB)
    (tmp_path / "data").write_bytes(data)
    source = "-" if chunked else tmp_path / "data"
    assert ask(*trust, "-T", source, f"{proxy.url}/copy", body=data)[0] == 201
    assert (nginx.site / "copy").read_bytes() == data
    download = ["--compressed", f"{proxy.url}/zipped/copy"] if chunked else [f"{proxy.url}/copy"]
    assert curl(*trust, *download) == data


@pytest.mark.needs("openssl")
def test_an_upstream_with_tls_is_verified_and_reused(start_nginx, start_proxy, authority):
    nginx = start_nginx(authority.issue(hosts=["127.0.0.1"]))
    trusting = {"SSL_CERT_FILE": str(authority.certificate)}
    proxy = start_proxy(nginx.url, env=trusting)
    first, second = (ask(f"{proxy.url}/hello") for _ in range(2))
    assert (first[0], first[1]["x-connection"]) == (200, second[1]["x-connection"])

    misnamed = start_proxy(nginx.url.replace("127.0.0.1", "localhost"), env=trusting)
    for refusing in (start_proxy(nginx.url), misnamed):
        assert ask(f"{refusing.url}/hello")[0] == 502
        refusing.expect_log(r"GET https://\S+: starting TLS: .*certificate")

    # The idle connection has died with it, which a request that cannot be retried must not feel.
    nginx.kill()
    nginx.start()
    assert ask("--data", "x", f"{proxy.url}/hello")[0] == 200


def test_an_upload_that_is_too_large_for_either_server_gets_413(nginx, start_proxy):
    proxy = start_proxy(nginx.url, "--http-body-limit", "4MiB")
    assert ask("-T", "-", f"{proxy.url}/file", body=bytes(5 * MIB))[0] == 413
    assert not (nginx.site / "file").exists()
    status, fields = ask("--data-binary", "@-", f"{proxy.url}/small/file", body=bytes(3 * MIB))
    assert status == 413 and "x-connection" in fields


def test_a_slow_client_holds_back_the_upstream(nginx, start_proxy):
    nginx.add_huge_file()
    proxy = start_proxy(nginx.url)
    admin = Admin(proxy)
    before = peak_memory(proxy)
    response = begin_get(proxy, "/huge")
    wait_until(lambda: admin.total("pinshard_read_pauses_total"), lambda: "a pause in reading")
    assert curl(f"{proxy.url}/hello") == b"Hello, World!"
    assert admin.total("pinshard_bytes_received_total") < 16 * MIB
    assert sum(map(len, iter(lambda: response.read(MIB), b""))) == HUGE
    # A sanitizer keeps freed memory for a while.
    assert is_sanitized() or peak_memory(proxy) - before < 32 * MIB


def test_a_slow_upstream_holds_back_the_client(nginx, start_proxy):
    proxy = start_proxy(nginx.url, "--http-body-limit", "1GiB")
    nginx.process.send_signal(signal.SIGSTOP)
    client = proxy.connect(kernel_buffers=65536)
    client.sendall(f"PUT /file HTTP/1.1\r\nHost: a\r\nContent-Length: {1 << 30}\r\n\r\n".encode())
    sent = send_until_blocked(client, most=128 * MIB)
    nginx.kill()
    assert len(sent) < 64 * MIB
    assert receive_to_end(client).startswith(b"HTTP/1.1 502 ")


def test_a_client_that_leaves_frees_its_connection(nginx, start_proxy, launch):
    nginx.add_huge_file()
    proxy = start_proxy(nginx.url, "--upstream-connections", 1)
    too_large = launch(*curl_command("--max-filesize", 1, f"{proxy.url}/huge"))
    too_large.expect_exit(63)
    assert curl(f"{proxy.url}/hello") == b"Hello, World!"


def test_an_upstream_dies_within_a_body_and_comes_back(nginx, start_proxy):
    nginx.add_huge_file()
    proxy = start_proxy(nginx.url)
    response = begin_get(proxy, "/huge?secret")
    assert curl(f"{proxy.url}/hello") == b"Hello, World!"  # leaves a second connection idle
    nginx.kill()
    with pytest.raises(http.client.IncompleteRead):
        response.read()
    proxy.expect_log(rf"GET {nginx.url}: .* the response's body")

    assert ask(f"{proxy.url}/hello?secret")[0] == 502
    proxy.expect_log(rf"GET {nginx.url}: .*Connection refused")
    nginx.start()
    assert curl(f"{proxy.url}/hello") == b"Hello, World!"
    assert "secret" not in proxy.log


def test_a_dead_upstream_is_logged_once_a_second_at_most(nginx, start_proxy):
    proxy = start_proxy(nginx.url)
    nginx.kill()
    began = time.monotonic()
    assert curl(f"{proxy.url}/[1-50]").count(b"502 ") == 50
    seconds = time.monotonic() - began
    assert 1 <= proxy.stop().log.count("Connection refused") <= 1 + seconds


def test_a_drain_lets_a_transfer_finish(nginx, start_proxy):
    nginx.add_huge_file()
    proxy = start_proxy(nginx.url, "--drain-timeout", "10min")
    idle = proxy.connect()
    idle.sendall(b"GET /hello HTTP/1.1\r\nHost: here\r\n\r\n")
    assert idle.recv(1)
    response = begin_get(proxy, "/huge")
    proxy.send_signal(signal.SIGTERM)
    receive_to_end(idle)  # so the drain has begun
    assert sum(map(len, iter(lambda: response.read(MIB), b""))) == HUGE
    proxy.expect_exit(0)


def test_chunks_that_are_cut_short_do_not_pass_for_a_whole_body(start_proxy, launch):
    def upstream(peer):
        peer.recv(4096)
        peer.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n")

    with serving(upstream) as server:
        proxy = start_proxy(f"http://127.0.0.1:{server.port}")
        assert launch(*curl_command(proxy.url)).expect_exit(18).output == "half"


def test_a_silent_upstream_gives_504(nginx, start_proxy):
    proxy = start_proxy(nginx.url, "--upstream-timeout", "200ms")
    nginx.process.send_signal(signal.SIGSTOP)
    status, _ = ask(f"{proxy.url}/hello")
    nginx.kill()
    assert status == 504
    proxy.expect_log(rf"GET {nginx.url}: .*: timed out after 200ms")


def test_a_full_pool_queues_and_then_gives_503(nginx, start_proxy, launch):
    nginx.add_huge_file()
    proxy = start_proxy(nginx.url, "--upstream-connections", 1, "--upstream-queue", 1)
    holding = begin_get(proxy, "/huge")
    queued = launch(*curl_command(f"{proxy.url}/hello"))
    Admin(proxy).await_total("pinshard_client_waits_total", 1)
    assert ask(f"{proxy.url}/hello")[0] == 503
    while holding.read(MIB):
        pass
    assert queued.expect_exit(0).output == "Hello, World!"


@pytest.mark.needs("openssl")
def test_wrk_gets_only_good_answers_over_a_few_connections(nginx, start_proxy, launch, authority):
    flags = ["--shards", 2, "--upstream-connections", 4, *authority.issue().flags]
    proxy = start_proxy(nginx.url, *flags)
    before = int(ask(f"{nginx.url}/hello")[1]["x-connection"][0])
    wrk = launch("wrk", "-t1", "-c32", "-d1h", "--timeout", "60s", f"{proxy.url}/hello")
    admin = Admin(proxy)
    wait_until(lambda: admin.total("pinshard_client_requests_total") > 500, lambda: "500 requests")
    report = wrk.stop(signal.SIGINT).output
    assert int(re.search(r"(\d+) requests in", report)[1]) > 0, report
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    after = int(ask(f"{nginx.url}/hello")[1]["x-connection"][0])
    # As wrk leaves, it may cut off a request on each connection, and others take their places.
    assert after - before <= 1 + 2 * 4 + 32


@pytest.mark.parametrize(
    "url",
    ["ftp://a", "http://a/path", "http://u@a", "http://:80", "http://[a]", "http://::1"]
    + [f"http://127.0.0.1:{port}" for port in ("99999", "0", "x", "+80")],
)
def test_an_upstream_must_be_an_origin(launch_server, url):
    assert "http://HOST:PORT" in launch_server(PROXY, "--upstream", url).expect_complaint(2)


@pytest.mark.parametrize("url", ["http://localhost", "https://[::1]", "http://[::1]:65535/"])
def test_an_upstream_may_be_any_origin(launch, url):
    assert (
        url.rstrip("/") in launch(PROXY, "--upstream", url, "--print-config").expect_exit(0).output
    )


def test_a_timeout_must_be_positive(launch_server):
    flags = ["--upstream", "http://127.0.0.1:1", "--upstream-timeout", "0s"]
    assert "--upstream-timeout" in launch_server(PROXY, *flags).expect_complaint(2)


def test_an_upstream_must_be_given(launch_server):
    assert "--upstream URL" in launch_server(PROXY).expect_complaint(2)
