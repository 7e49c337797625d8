"""A real sidecar for each test, from the executable that HEDDLE_BIN names."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

import heddle_client


class Gate:
    def __init__(self, home):
        self.home = Path(home)
        self._env = dict(os.environ)
        self._sidecar = None

    def cli(self, *args):
        argv = [self._env["HEDDLE_BIN"], "gate", *map(str, args)]
        return subprocess.run(argv, env=self._env, check=True, stdout=subprocess.PIPE, text=True).stdout

    def json(self, *args):
        return json.loads(self.cli(*args, "--json"))

    def file(self, value):
        (self.home / "file.json").write_text(json.dumps(value))
        return self.home / "file.json"

    def allow(self, *tools, **more):
        """Gives the agent `a` this policy."""
        self.cli("apply", self.file({"agents": {"a": {"idle": "none", "tools": tools, **more}}}))

    def approve_action(self, action):
        self.cli("action", "approve", "--file", self.file(action), "--fingerprint", heddle_client.fingerprint(action))

    def secret(self, family, agent):
        self.cli(family, "issue", "--agent", agent, "--id", family, "--out", self.home / family)
        return (self.home / family).read_text()

    def held(self):
        return self.eventually(lambda: self.json("pending"))[0]

    def outcomes(self, *expected):
        """Waits until these are the outcomes of all calls so far."""
        self.eventually(lambda: tuple(call["outcome"] for call in self.json("calls")) == expected)

    def eventually(self, probe):
        deadline = time.monotonic() + 30
        while not (found := probe()):
            assert time.monotonic() < deadline, "still false"
            time.sleep(0.02)
        return found

    def start(self, *args):
        argv = [self._env["HEDDLE_BIN"], "gate", "serve", *args]
        self._sidecar = subprocess.Popen(argv, env=self._env, stdout=subprocess.PIPE, text=True)
        return self._sidecar.stdout.readline().split("serve ")[1].strip()

    def stop(self):
        with self._sidecar:
            self._sidecar.terminate()


@pytest.fixture(autouse=True)
def home(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("DEADBOLT_", "HEDDLE_")) and name != "HEDDLE_BIN":
            monkeypatch.delenv(name)
    # pytest's own directories are too long for a socket's path.
    with tempfile.TemporaryDirectory() as directory:
        monkeypatch.setenv("HEDDLE_HOME", directory)
        monkeypatch.setenv("DEADBOLT_TOKEN", "opérateur")
        yield directory


@pytest.fixture
def gate(home):
    started = Gate(home)
    started.start()
    yield started
    started.stop()
