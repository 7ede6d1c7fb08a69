"""The scenarios of each commands.toml, whose first lines say what a step means."""

import http.client
import json
import os
import re
import shlex
import shutil
import signal
import socket
import tomllib
from contextlib import closing

import pytest
from releases import SCENARIOS, expand

from harness import websocket_clients
from harness.waiting import PATIENCE_S

MESSAGE = b"is anybody there?"
ACTIONS = ("start", "run", "get", "admin", "echo", "signal")
OTHER_FIELDS = "exits accept post status prints logs blames keys values metrics type writes".split()


def value_at(document, path):
    for part in path.split("."):
        document = document[int(part) if isinstance(document, list) else part]
    return document


class Scenario:
    """Each action gives the process that it concerns, and the output or the body."""

    def __init__(self, launch, place, environment, words):
        self._launch = lambda line: launch(*shlex.split(line), cwd=place, env=environment)
        self._place = place
        self._words = words | {"cpu": str(min(os.sched_getaffinity(0)))}
        self._server = None

    def take(self, step):
        step = {
            field: expand(value, self._words) if isinstance(value, str) else value
            for field, value in step.items()
        }
        (action,) = set(step) - set(OTHER_FIELDS)
        assert action in ACTIONS
        process, text = getattr(self, action)(step)
        for wanted in step.get("logs", []):
            process.expect_log(re.escape(wanted))
        for name in step.get("writes", []):
            assert (self._place / name).stat().st_size > 0
        self._check_text(step, text)

    @staticmethod
    def _check_text(step, text):
        for wanted in step.get("prints", []):
            assert wanted in text
        for kind, names in step.get("metrics", {}).items():
            assert set(names.split()) <= set(re.findall(rf"(?m)^# TYPE (\w+) {kind}$", text))
        if "keys" in step or "values" in step:
            document = (tomllib if "--print-config" in step.get("run", "") else json).loads(text)
            for path in step.get("keys", "").split():
                value_at(document, path)
            values = step.get("values", {})
            assert {path: value_at(document, path) for path in values} == values

    def start(self, step):
        self._server = self._launch(step["start"])
        self._words["address"] = self._server.expect_log(r"listening on (\S+)\s")[1]
        return self._server, ""

    def run(self, step):
        process = self._launch(step["run"]).expect_exit(step.get("exits", 0))
        if "blames" in step:
            assert step["blames"] in process.expect_complaint(step["exits"])
        return process, process.output

    def signal(self, step):
        self._server.send_signal(signal.Signals[step["signal"]])
        if "exits" in step:
            self._server.expect_exit(step["exits"])
        return self._server, ""

    def get(self, step):
        return self._ask(step["get"], step, self._connect(socket.SOCK_STREAM))

    def admin(self, step):
        link = socket.socket(socket.AF_UNIX)
        link.settimeout(PATIENCE_S)
        link.connect(str(self._place / "admin.sock"))
        return self._ask(step["admin"], step, link)

    def echo(self, step):
        if step["echo"] == "ws":
            answer = websocket_clients.run(self._echo_by_websocket())
        else:
            kind = {"tcp": socket.SOCK_STREAM, "udp": socket.SOCK_DGRAM}[step["echo"]]
            with self._connect(kind) as link, link.makefile("rb") as incoming:
                link.sendall(MESSAGE)
                answer = incoming.read(len(MESSAGE))
        assert answer == MESSAGE
        return self._server, ""

    @property
    def port(self):
        return int(self._words["address"].rpartition(":")[2])

    async def _echo_by_websocket(self):
        async with websocket_clients.connect(self) as link:
            await link.send(MESSAGE)
            return await link.recv()

    def _connect(self, kind):
        link = socket.socket(type=kind)
        link.settimeout(PATIENCE_S)
        link.connect(("127.0.0.1", self.port))
        return link

    def _ask(self, path, step, link):
        with closing(http.client.HTTPConnection("localhost")) as client:
            client.sock = link
            method = "POST" if "post" in step else "GET"
            client.request(method, path, step.get("post"), {"Accept": step.get("accept", "*/*")})
            response = client.getresponse()
            body = response.read().decode()
        assert response.status == step.get("status", 200), body
        assert response.getheader("Content-Type", "").startswith(step.get("type", ""))
        return self._server, body


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_frozen_scenario_passes(launch, place, path_for, name):
    folder, words, steps = SCENARIOS[name]
    shutil.copytree(folder, place, dirs_exist_ok=True)
    scenario = Scenario(launch, place, path_for(folder), words)
    for step in steps:
        print(step)  # So a failure's output ends with the step that failed.
        scenario.take(step)
