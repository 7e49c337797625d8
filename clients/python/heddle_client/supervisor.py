"""For the trusted process that keeps a supervised lease alive. The agent must never have its secret."""

from __future__ import annotations

import argparse
import os
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ._action import require_token
from ._deadbolt_calls import renew_supervised
from ._run_owned import is_finite, lease_stop_reason, run_owned, supported

__all__ = ["HeartbeatLost", "SupervisorHeartbeat", "heartbeat_cli", "lease_stop_reason", "run_owned", "supported"]

# A third of the default idle time.
MAX_INTERVAL_SECS = 20
_REFUSALS = ("killed", "not_found", "bad_request", "unauthorized", "forbidden", "store_unavailable")


class HeartbeatLost(RuntimeError):
    """The lease is no longer being renewed, and will not be again."""


class SupervisorHeartbeat:
    """Renews a supervised root on entry, then at intervals while `should_continue()`. The first failure is final."""

    def __init__(
        self,
        agent_id: str,
        secret: str,
        *,
        should_continue: Callable[[], bool],
        interval_secs: float = 10,
        renew: Callable[[str, str], Mapping[str, Any]] | None = None,
    ) -> None:
        require_token("the agent id", agent_id)
        if not is_finite(interval_secs) or not 0 < interval_secs <= MAX_INTERVAL_SECS:
            raise ValueError(f"interval_secs must be above 0 and at most {MAX_INTERVAL_SECS}")
        self._agent_id = agent_id
        self._renew = partial(renew or renew_supervised, agent_id, secret)
        self._should_continue = should_continue
        self._interval_secs = interval_secs
        self._thread: threading.Thread | None = None
        self._stopped = threading.Event()
        self._loss: str | None = None

    def __enter__(self) -> SupervisorHeartbeat:
        if self._thread is not None or self._stopped.is_set():
            raise HeartbeatLost("a heartbeat can be used only once")
        self._beat()
        self._raise_loss()
        self._thread = threading.Thread(target=self._keep_beating, name="heddle-heartbeat", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.close()
        if error is None:
            self._raise_loss()

    def check(self) -> None:
        """Raises `HeartbeatLost` unless the lease is being renewed: before entry, after exit or after a failure."""
        is_running = self._thread is not None and not self._stopped.is_set()
        self._raise_loss()
        if not is_running:
            raise HeartbeatLost(f"the heartbeat of agent '{self._agent_id}' is not running")

    def close(self) -> None:
        """Stops renewing. The lease then runs out by itself."""
        self._stopped.set()
        if self._thread is not None and self._thread is not threading.current_thread():
            self._thread.join()

    def _keep_beating(self) -> None:
        while not self._stopped.wait(self._interval_secs):
            self._beat()

    def _raise_loss(self) -> None:
        if self._loss is not None:
            raise HeartbeatLost(f"the lease of agent '{self._agent_id}' is no longer renewed: {self._loss}")

    def _beat(self) -> None:
        try:
            self._loss = self._try_renewal()
        except BaseException as error:
            # Leave out the exception's text, which could contain the secret.
            self._loss = f"a callback raised {type(error).__name__}"
            if not isinstance(error, Exception):
                raise
        finally:
            if self._loss is not None:
                self._stopped.set()

    def _try_renewal(self) -> str | None:
        """Returns why the lease was not renewed, in words that contain nothing from a callback."""
        if self._should_continue() is not True:
            return "should_continue() did not return True"
        reply = self._renew()
        if reply == {"ok": True} and reply["ok"] is True:
            return None
        return next((code for code in _REFUSALS if code == reply.get("code")), "the renewal was not confirmed")


def heartbeat_cli(argv: Sequence[str] | None = None) -> int:
    """Renews a lease for a fixed time. Exits 0, or 1 when it is lost."""
    parser = argparse.ArgumentParser(description="Renew a supervised lease for a fixed time, unless it has ended.")
    parser.add_argument("--agent", required=True)
    parser.add_argument("--credential-file", required=True, type=Path, help="from `heddle gate supervisor issue`")
    parser.add_argument("--max-secs", required=True, type=float)
    parser.add_argument("--interval-secs", type=float, default=10)
    given = parser.parse_args(argv)
    if not 0 < given.max_secs < float("inf"):
        parser.error("--max-secs must be a positive number")
    deadline = time.monotonic() + given.max_secs
    try:
        secret = _read_secret(given.credential_file)
        beat = SupervisorHeartbeat(given.agent, secret, should_continue=lambda: True, interval_secs=given.interval_secs)
        with beat:
            print(f"renewing the lease of agent '{given.agent}'", flush=True)
            while (left_secs := deadline - time.monotonic()) > 0:
                time.sleep(min(left_secs, 0.1))
                beat.check()
    except (HeartbeatLost, OSError, ValueError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 0
    return 0


def _read_secret(path: Path) -> str:
    with path.open(encoding="utf-8-sig") as file:
        if os.name == "posix" and os.fstat(file.fileno()).st_mode & 0o077:
            raise ValueError(f"'{path}' is open to group or others; chmod 600 it")
        return file.read().strip()
