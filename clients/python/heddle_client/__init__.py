"""A client of Heddle's sidecar, on the standard library alone. It reads the environment on every call."""

from ._action import Action, fingerprint, prepare_action
from ._calls import Decision, admit_call, admit_call_async, report_outcome
from ._deadbolt_calls import admit, admit_action, ensure, policy, register_child, renew_supervised, spend, status
from ._dispatch import dispatch, dispatch_action, dispatch_action_async, dispatch_async
from ._protect import Denied, denial_code, protect
from ._request import sock_path
from ._runs import RunError, advance_run, advance_run_async, list_runs, run_history, run_status, start_run

__all__ = [
    "Action",
    "Decision",
    "Denied",
    "RunError",
    "admit",
    "admit_action",
    "admit_call",
    "admit_call_async",
    "advance_run",
    "advance_run_async",
    "denial_code",
    "dispatch",
    "dispatch_action",
    "dispatch_action_async",
    "dispatch_async",
    "ensure",
    "fingerprint",
    "list_runs",
    "policy",
    "prepare_action",
    "protect",
    "register_child",
    "renew_supervised",
    "report_outcome",
    "run_history",
    "run_status",
    "sock_path",
    "spend",
    "start_run",
    "status",
]
