import os
import signal
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from functools import partial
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
        ({"expires_at": float("nan")}, "status_unavailable"),
        ({"clips": "other"}, "status_unavailable"),
        ({"agent_id": "b"}, "status_unavailable"),
    ],
)
def test_lease_stop_reason(change, reason):
    lease = {"agent_id": "a", "state": "active", "expires_at": 101, "hard_deadline_at": None, "clips": [], **change}
    assert lease_stop_reason({"agents": [lease]}, "a", "t", now=100) == reason


def test_a_status_that_also_reports_a_failure_is_unavailable():
    lease = {"agent_id": "a", "state": "active", "expires_at": 101, "clips": []}
    assert lease_stop_reason({"agents": [lease], "ok": False}, "a", "t", now=100) == "status_unavailable"


def test_a_heartbeat_is_alive_only_inside_its_block(secret):
    beat = SupervisorHeartbeat("root", secret, should_continue=lambda: True)
    assert is_lost(beat)
    with beat:
        assert not is_lost(beat)
    assert is_lost(beat)


def fail_with_secret(*_):
    raise OSError("private")


@pytest.mark.parametrize(
    ("should_continue", "renew"),
    [
        (lambda: "no", None),
        (lambda: 1, None),
        (fail_with_secret, None),
        (lambda: True, fail_with_secret),
        (lambda: True, lambda *_: {"ok": 1}),
        (lambda: True, lambda *_: {"ok": True, "code": "private"}),
    ],
)
def test_a_heartbeat_takes_only_a_plain_yes_and_repeats_no_callback_text(secret, should_continue, renew):
    beat = SupervisorHeartbeat("root", secret, should_continue=should_continue, renew=renew)
    with pytest.raises(HeartbeatLost) as lost, beat:
        pytest.fail("the block ran")
    assert "private" not in "".join(traceback.format_exception(lost.value))


def test_the_heartbeat_command_says_when_it_is_active_and_exits_0_on_ctrl_c(gate, secret):
    (file := gate.home / "supervisor").chmod(0o600)
    program = Path(sys.executable).with_name("heddle-supervisor-heartbeat")
    argv = [program, "--agent", "root", "--credential-file", file, "--max-secs", "60"]
    # A background job inherits an ignored SIGINT.
    restore = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(argv, stdout=subprocess.PIPE, preexec_fn=restore) as child:
        assert b"root" in child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert child.wait() == 0


@pytest.mark.parametrize(
    "options",
    [{name: value} for name in ("max_secs", "poll_secs") for value in (float("nan"), float("inf"), 0, -1, True)]
    + [{"grace_secs": -1}, {"grace_secs": float("nan")}, {"stdout": subprocess.PIPE}],
)
def test_run_owned_refuses_bad_options_before_it_asks(options):
    with pytest.raises(ValueError):
        run_owned("a", "sh", ["true"], admit=pytest.fail, status=pytest.fail, **options)


def test_run_owned_does_not_start_a_command_whose_agent_was_killed_during_its_admission(gate):
    gate.allow("sh")

    def admit(*call):
        decision = client.admit(*call)
        gate.cli("kill", "--agent", "a")
        return decision

    result = run_owned("a", "sh", ["/bin/true"], admit=admit, status=client.status)
    assert result == {"executed": False, "reason": "killed", "returncode": None}
