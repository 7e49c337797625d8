import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import heddle_client as client
from heddle_client.supervisor import HeartbeatLost, SupervisorHeartbeat, lease_stop_reason, run_owned


@pytest.fixture
def secret(gate):
    assert client.ensure("root", activity_renewal=False) == {"ok": True}
    return gate.secret("supervisor", "root")


def is_lost(beat):
    try:
        return beat.check()
    except HeartbeatLost:
        return True


def test_a_heartbeat_renews_until_the_first_failure(gate, secret):
    def expiry():
        return client.status("root")["agents"][0]["expires_at"]

    beat = SupervisorHeartbeat("root", secret, should_continue=lambda: True, interval_secs=0.05)
    with pytest.raises(HeartbeatLost, match="killed"), beat:
        first = expiry()
        gate.eventually(lambda: expiry() > first)
        gate.cli("kill", "--agent", "root")
        gate.eventually(lambda: is_lost(beat))
    with pytest.raises(HeartbeatLost, match="once"), beat:
        pass


def test_a_heartbeat_does_not_begin_on_a_wrong_secret_or_when_told_to_stop(secret):
    for given, go_on, why in [("wrong", True, "unauthorized"), (secret, False, "should_continue")]:
        with (
            pytest.raises(HeartbeatLost, match=why),
            SupervisorHeartbeat("root", given, should_continue=go_on.__bool__),
        ):
            pytest.fail("the block ran")
    with pytest.raises(ValueError):
        SupervisorHeartbeat("root", secret, should_continue=bool, interval_secs=21)


def test_the_heartbeat_command_refuses_an_open_file_and_exits_1_on_loss(gate, secret):
    file = gate.home / "supervisor"
    program = Path(sys.executable).with_name("heddle-supervisor-heartbeat")

    def run(mode):
        file.chmod(mode)
        return subprocess.call([program, "--agent", "root", "--credential-file", file, "--max-secs", "0.2"])

    assert [run(0o600), run(0o640)] == [0, 1]
    gate.cli("kill", "--agent", "root")
    assert run(0o600) == 1


def owned(agent, script, **options):
    return run_owned(agent, "sh", ["/bin/sh", "-c", script], admit=client.admit, status=client.status, **options)


def test_run_owned_admits_once_and_hands_on_no_secret(gate):
    gate.allow("sh", irreversible=["sh"])
    assert owned("a", "true")["reason"] == "admission_denied"
    gate.cli("approve", "--agent", "a", "--tool", "sh")
    with pytest.raises(ValueError):
        owned("a", "true", child_env=os.environ)
    assert owned("a", 'test -z "$DEADBOLT_TOKEN" && exit 3') == {
        "executed": True,
        "reason": "completed",
        "returncode": 3,
    }
    gate.allow("sh")
    assert owned("a", "sleep 60", max_secs=0.1)["reason"] == "executor_timeout"


def test_run_owned_ends_the_whole_group_when_an_ancestor_is_paused(gate):
    gate.allow("sh")
    client.register_child("a", "child")
    reader, writer = os.pipe()
    with ThreadPoolExecutor() as pool, open(reader) as output:
        running = pool.submit(owned, "child", "trap '' TERM; sleep 600 & echo started; wait", stdout=writer)
        assert output.readline() == "started\n"
        os.close(writer)
        gate.cli("pause", "--agent", "a")
        assert running.result() == {"executed": True, "reason": "paused", "returncode": None}
        # The pipe ends only when the grandchild has.
        assert output.read() == ""


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, None),
        ({"expires_at": 100}, "lease_expired"),
        ({"hard_deadline_at": 100}, "deadline_exceeded"),
        ({"clips": ["t"]}, "clipped"),
        ({"state": "expired"}, "lease_expired"),
        ({"state": "new"}, "status_unavailable"),
        ({"agent_id": "b"}, "status_unavailable"),
    ],
)
def test_lease_stop_reason(change, reason):
    lease = {"agent_id": "a", "state": "active", "expires_at": 101, "hard_deadline_at": None, "clips": [], **change}
    assert lease_stop_reason({"agents": [lease]}, "a", "t", now=100) == reason
