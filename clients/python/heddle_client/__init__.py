"""A client of Heddle's sidecar, on the standard library alone. It reads the environment on every call."""

from ._action import Action, fingerprint, prepare_action
from ._calls import Decision, admit_call, admit_call_async, report_outcome
from ._deadbolt_calls import admit, admit_action, ensure, policy, register_child, renew_supervised, spend, status
from ._dispatch import dispatch, dispatch_action, dispatch_action_async, dispatch_async
from ._protect import Denied, denial_code, protect
from ._request import sock_path

__all__ = [
    "Action",
    "Decision",
    "Denied",
    "admit",
    "admit_action",
    "admit_call",
    "admit_call_async",
    "denial_code",
    "dispatch",
    "dispatch_action",
    "dispatch_action_async",
    "dispatch_async",
    "ensure",
    "fingerprint",
    "policy",
    "prepare_action",
    "protect",
    "register_child",
    "renew_supervised",
    "report_outcome",
    "sock_path",
    "spend",
    "status",
]
