"""Runs a command that stops when its lease does."""

from __future__ import annotations

import contextlib
import math
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any

_STOPPED_STATES = {
    "killed": "killed",
    "paused": "paused",
    "expired": "lease_expired",
    "deadline_exceeded": "deadline_exceeded",
}


def supported() -> bool:
    """Returns whether this system has the process groups that `run_owned` needs."""
    return os.name == "posix"


def is_finite(value: object) -> bool:
    """Returns whether a value is a finite number, and not a bool."""
    return isinstance(value, (int, float)) and not isinstance(value, bool) and math.isfinite(value)


def lease_stop_reason(snapshot: Mapping[str, Any], agent_id: str, tool: str, now: float | None = None) -> str | None:
    """Returns why work must stop, according to a reply from `status`, or None if it may continue."""
    now = time.time() if now is None else now
    try:
        lease = _lease_in(snapshot, agent_id)
        if not _is_well_formed(snapshot, lease) or not is_finite(now):
            return "status_unavailable"
        if lease["state"] != "active":
            return _STOPPED_STATES[lease["state"]]
        if lease.get("hard_deadline_at") is not None and now >= lease["hard_deadline_at"]:
            return "deadline_exceeded"
        if now >= lease["expires_at"]:
            return "lease_expired"
        return "clipped" if tool in lease["clips"] else None
    except (AttributeError, KeyError, TypeError, ValueError):
        return "status_unavailable"


def run_owned(
    agent_id: str,
    tool: str,
    argv: Sequence[str],
    *,
    admit: Callable[[str, str, str | None], Mapping[str, Any]],
    status: Callable[[str], Mapping[str, Any]],
    dest: str | None = None,
    child_env: Mapping[str, str] | None = None,
    cwd: str | None = None,
    poll_secs: float = 0.1,
    grace_secs: float = 0.2,
    max_secs: float = 300,
    stdout: int | IO[Any] | None = subprocess.DEVNULL,
    stderr: int | IO[Any] | None = subprocess.DEVNULL,
) -> dict[str, Any]:
    """Admits a command once, runs it in its own process group, and ends that group when it or its lease ends.

    The command's whole environment is `child_env`. Returns `executed`, `reason` and `returncode`.
    """
    if not supported():
        raise NotImplementedError("run_owned needs POSIX process groups")
    if isinstance(argv, str) or not argv:
        raise ValueError("argv must be a list: the program, then its arguments")
    if not all(map(is_finite, (max_secs, poll_secs, grace_secs))) or min(max_secs, poll_secs) <= 0 or grace_secs < 0:
        raise ValueError("max_secs and poll_secs must be finite and above 0, and grace_secs finite and 0 or more")
    if subprocess.PIPE in (stdout, stderr):
        raise ValueError("nothing would read a pipe; give a file for the output")
    if any(name.upper().startswith(("DEADBOLT_", "HEDDLE_")) for name in child_env or {}):
        raise ValueError("child_env must not contain the gate's settings or secrets")
    if reason := _lineage_stop_reason(status, agent_id, tool):
        return {"executed": False, "reason": reason, "returncode": None}
    decision = admit(agent_id, tool, dest)
    if decision.get("decision") != "allow":
        return {"executed": False, "reason": "admission_denied", "decision": decision, "returncode": None}
    # The admission may have taken long enough for the agent to be stopped.
    if reason := _lineage_stop_reason(status, agent_id, tool):
        return {"executed": False, "reason": reason, "returncode": None}
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
    try:
        child = subprocess.Popen(argv, env=child_env or {}, cwd=cwd, start_new_session=True, **streams)
    except OSError as error:
        raise RuntimeError(f"cannot start '{argv[0]}': {error}") from error
    deadline = time.monotonic() + max_secs
    try:
        while not reason:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return {"executed": True, "reason": "completed", "returncode": child.wait(min(poll_secs, max_secs))}
            late = time.monotonic() >= deadline
            reason = "executor_timeout" if late else _lineage_stop_reason(status, agent_id, tool)
        return {"executed": True, "reason": reason, "returncode": None}
    finally:
        _end_group(child, grace_secs)


def _lease_in(snapshot: Mapping[str, Any], agent_id: str) -> Any:
    (lease,) = (lease for lease in snapshot["agents"] if lease["agent_id"] == agent_id)
    return lease


def _is_well_formed(snapshot: Mapping[str, Any], lease: Mapping[str, Any]) -> bool:
    """Checks a lease's field types, and that the reply does not also report a failure."""
    deadline, clips = lease.get("hard_deadline_at"), lease["clips"]
    return (
        snapshot.get("ok", True) is True
        and "code" not in snapshot
        and is_finite(lease["expires_at"])
        and (deadline is None or is_finite(deadline))
        and isinstance(clips, list)
        and all(isinstance(tool, str) for tool in clips)
    )


def _lineage_stop_reason(status: Callable[[str], Mapping[str, Any]], agent_id: str | None, tool: str) -> str | None:
    """Checks an agent and each ancestor: their pauses and clips apply to it, but its status does not show them."""
    seen = set()
    while agent_id is not None:
        if not isinstance(agent_id, str) or agent_id in seen:
            return "status_unavailable"
        seen.add(agent_id)
        try:
            snapshot = status(agent_id)
        except Exception:
            return "status_unavailable"
        if reason := lease_stop_reason(snapshot, agent_id, tool):
            return reason
        agent_id = _lease_in(snapshot, agent_id).get("parent_id")
    return None


def _end_group(child: subprocess.Popen[bytes], grace_secs: float) -> None:
    # macOS reports a permission error for a group whose processes have all exited.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGTERM)
        time.sleep(grace_secs)
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
