"""Calls that carry arguments, can wait for a person, and have an outcome."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, TypedDict, cast
from urllib.parse import quote

from ._arguments import to_json
from ._request import Reply, request, request_async, tell

MAX_WAIT_SECS = 3600

Outcome = Literal["ok", "error", "cancelled"]

REFUSALS = {400: "bad_request", 401: "unauthorized", 403: "forbidden", 413: "bad_request"}


class _Verdict(TypedDict):
    decision: Literal["allow", "deny"]


class Decision(_Verdict, total=False):
    """The gate's answer to a call. An allow has `call_id`; a denial has `code`, `rule` and `reason`."""

    call_id: str
    code: str
    rule: str
    reason: str
    review_id: str
    review_state: Literal["pending", "denied"]
    needs_signature: Literal[True]
    evidence_id: str


def admit_call(
    agent_id: str,
    tool: str,
    dest: str | None = None,
    *,
    arguments: Mapping[str, Any] | None = None,
    wait_secs: float = 0,
    cwd: str | None = None,
    grant: Mapping[str, Any] | None = None,
) -> Decision:
    """Asks the gate to admit a call that runs elsewhere; follow it with `report_outcome`. Every failure is a denial."""
    body = _body(wait_secs, agent_id=agent_id, tool=tool, dest=dest, arguments=arguments, cwd=cwd, grant=grant)
    return _decision_of(request("/calls", body, wait_secs=wait_secs)) if isinstance(body, str) else body


async def admit_call_async(
    agent_id: str,
    tool: str,
    dest: str | None = None,
    *,
    arguments: Mapping[str, Any] | None = None,
    wait_secs: float = 0,
    cwd: str | None = None,
    grant: Mapping[str, Any] | None = None,
) -> Decision:
    """As `admit_call`. Cancelling it withdraws a held call, and leaves its approval unused."""
    body = _body(wait_secs, agent_id=agent_id, tool=tool, dest=dest, arguments=arguments, cwd=cwd, grant=grant)
    return _decision_of(await request_async("/calls", body, wait_secs=wait_secs)) if isinstance(body, str) else body


def report_outcome(call_id: str, outcome: Outcome) -> None:
    """Reports how a call ended, without waiting for a commit. If the report is lost, the outcome stays unknown."""
    tell(f"/calls/{quote(call_id, safe='')}/outcome", to_json({"outcome": outcome}))


def failed(code: str, cause: object) -> Decision:
    """Returns the denial for a call that failed before the gate decided it."""
    return {"decision": "deny", "code": code, "rule": "client:failure", "reason": str(cause)}


def _body(wait_secs: float, **fields: Any) -> str | Decision:
    try:
        if not 0 <= wait_secs <= MAX_WAIT_SECS:
            raise ValueError(f"wait_secs must be from 0 to {MAX_WAIT_SECS}")
        fields["wait_secs"] = wait_secs or None
        return to_json({name: value for name, value in fields.items() if value is not None})
    except (TypeError, ValueError, RecursionError) as error:
        return failed("bad_request", error)


def _decision_of(reply: Reply) -> Decision:
    """Converts a reply to a decision. Anything but a well-formed allow with status 200 is a denial."""
    status, body, reason = reply
    if body.get("decision") == "allow":
        whole = status == 200 and isinstance(body.get("call_id"), str) and "code" not in body
    else:
        whole = body.get("decision") == "deny" and all(type(body.get(key)) is str for key in ("code", "rule", "reason"))
    if whole:
        return cast(Decision, body)  # It has just been checked.
    return failed(REFUSALS.get(status, "store_unavailable"), reason or "the sidecar's reply is not a decision")
