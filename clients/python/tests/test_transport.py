"""Against a stand-in on loopback, which answers as no sidecar should."""

import asyncio
import contextlib
import os
import socketserver
import threading

import pytest

import heddle_client as client
from heddle_client import _request

ALLOW = '{"decision":"allow","call_id":"c1"}'


def http(body, status=200):
    return f"HTTP/1.1 {status} X\r\nconnection: keep-alive\r\ncontent-length: {len(body)}\r\n\r\n{body}"


def never():
    pytest.fail("the body ran")


def codes():
    """What the two dispatchers say."""
    both = [client.dispatch("a", "t", never), asyncio.run(client.dispatch_async("a", "t", never))]
    return [done["decision"]["code"] for done in both]


@pytest.fixture
def stand_in(monkeypatch):
    """Answers each request with the next of its `replies`, and closes the connection when they run out."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            server.connections += 1
            with contextlib.suppress(OSError):
                while request := self.request.recv(65_536):
                    server.requests.append(request)
                    if not server.replies:
                        return
                    self.request.sendall(server.replies.pop(0).encode())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        server.replies, server.requests, server.connections = [], [], 0
        monkeypatch.setenv("DEADBOLT_SOCK", f"127.0.0.1:{server.server_address[1]}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


BAD_BODIES = ["", "null", "[]", "{", "[" * 100_000, '{"decision":"ALLOW"}', ALLOW + " " * (1 << 20)]
BAD_BODIES += [ALLOW.replace("{", start) for start in ('{"decision":"deny",', '{"code":"killed",', '{"n":NaN,')]


@pytest.mark.parametrize("reply", [*map(http, BAD_BODIES), http(ALLOW, 302), http(ALLOW, 500), "no\r\n\r\n"], ids=len)
def test_the_body_never_runs_on_a_reply_that_is_not_a_whole_allow(stand_in, reply):
    stand_in.replies = [reply] * 3
    assert [*codes(), client.admit("a", "t")["code"]] == ["store_unavailable"] * 3
    assert len(stand_in.requests) == 3


@pytest.mark.parametrize("reply", ["", http(ALLOW + " ")[:-1]], ids=["none", "cut short"])
def test_a_reply_that_does_not_come_is_a_denial(stand_in, monkeypatch, reply):
    monkeypatch.setattr(_request, "REPLY_TIMEOUT_SECS", 0.2)
    stand_in.replies = [reply] * 2
    assert codes() == ["store_unavailable"] * 2


def test_one_connection_serves_many_admissions_and_one_that_is_lost_is_not_sent_again(stand_in):
    stand_in.replies = [http(ALLOW)] * 3
    assert [client.admit_call("a", "t")["decision"] for _ in range(4)] == ["allow", "allow", "allow", "deny"]
    assert (stand_in.connections, len(stand_in.requests)) == (1, 4)


def test_an_allow_that_nobody_asked_for_answers_no_later_call(stand_in):
    stand_in.replies = [http(ALLOW) * 2]
    client.admit_call("a", "t")
    assert codes() == ["store_unavailable"] * 2


def test_a_secret_goes_to_no_address_but_a_literal_loopback_one_and_cannot_add_a_header(stand_in, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("DEADBOLT_SOCK", f"https://{client.sock_path()}")
        assert "HEDDLE_SOCK must be" in client.admit_call("a", "t")["reason"]
    monkeypatch.setenv("DEADBOLT_ADMISSION_TOKEN", "x\r\nmore: y")
    assert (codes(), stand_in.requests) == (["store_unavailable"] * 2, [])
    monkeypatch.setenv("DEADBOLT_ADMISSION_TOKEN", "narrow\n")
    client.admit("a", "t")
    client.renew_supervised("a", "own")
    secrets = [[line for line in request.splitlines() if b"x-deadbolt" in line] for request in stand_in.requests]
    assert secrets == [[b"x-deadbolt-admission: narrow"], [b"x-deadbolt-supervisor: own"]]


def test_heddle_variables_win_over_deadbolt_ones(gate, monkeypatch):
    gate.allow("t")
    for name, value in [("SOCK", client.sock_path()), ("TOKEN", os.environ["DEADBOLT_TOKEN"])]:
        monkeypatch.setenv(f"HEDDLE_{name}", value)
        monkeypatch.setenv(f"DEADBOLT_{name}", "wrong")
    assert client.admit("a", "t") == {"decision": "allow"}
    monkeypatch.setenv("HEDDLE_ADMISSION_TOKEN", "")
    assert client.admit("a", "t")["code"] == "unauthorized"
