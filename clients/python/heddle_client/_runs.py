"""Workflow runs, through the sidecar. It signs as the agent of the environment's credential, and as nobody else."""

from __future__ import annotations

from typing import Any

from ._arguments import to_json
from ._calls import REFUSALS
from ._request import Reply, request, request_async


class RunError(Exception):
    """Why a request about a run failed. With `store_unavailable`, a start or a step may have been recorded anyway."""

    def __init__(self, code: str, reason: str, review_id: str | None = None) -> None:
        super().__init__(code, reason, review_id)
        self.code = code
        self.reason = reason
        # With `needs_human`, the review that the step waits for.
        self.review_id = review_id

    def __str__(self) -> str:
        return f"{self.code}: {self.reason}"


def start_run(workflow: str, run: str) -> dict[str, Any]:
    """Starts a run of a workflow under a new id, and returns its status."""
    return _ask("/runs/start", workflow=workflow, run=run)


def advance_run(
    run: str,
    step: str,
    *,
    data: Any = None,
    from_state: str | None = None,
    once: str | None = None,
    wait_secs: float = 0,
) -> dict[str, Any]:
    """Takes one step, and returns its `record`, `terminal` and `repeated`. `data` contains any fields that it sets."""
    body = _body(run=run, step=step, data=data, once=once, wait_secs=wait_secs, **{"from": from_state})
    return _answer(request("/runs/advance", body, wait_secs=max(wait_secs, 0)))


async def advance_run_async(
    run: str,
    step: str,
    *,
    data: Any = None,
    from_state: str | None = None,
    once: str | None = None,
    wait_secs: float = 0,
) -> dict[str, Any]:
    """As `advance_run`, for a step that may wait for a person. Cancelling it ends the wait."""
    body = _body(run=run, step=step, data=data, once=once, wait_secs=wait_secs, **{"from": from_state})
    return _answer(await request_async("/runs/advance", body, wait_secs=max(wait_secs, 0)))


def run_status(run: str) -> dict[str, Any]:
    """Returns a run's status, with its fields and its next steps."""
    return _ask("/runs/status", run=run)


def list_runs(*, open: bool = False, workflow: str | None = None) -> list[dict[str, Any]]:
    """Lists the runs that this agent started or took a step in, in order of id."""
    return _ask_all("/runs/list", open=open, workflow=workflow)


def run_history(run: str) -> list[dict[str, Any]]:
    """Returns a run's signed records, each as its `seq` in the log and its `record`. It refuses a damaged run."""
    return _ask_all("/runs/history", run=run)


def _ask_all(path: str, **query: Any) -> list[dict[str, Any]]:
    items: list[dict[str, Any]] = []
    after = None
    while True:
        page = _ask(path, after=after, **query)
        items += page["items"]
        if (after := page.get("next")) is None:
            return items


def _ask(path: str, **fields: Any) -> dict[str, Any]:
    return _answer(request(path, _body(**fields)))


def _body(**fields: Any) -> str:
    try:
        return to_json({name: value for name, value in fields.items() if value is not None})
    except (TypeError, ValueError, RecursionError) as error:
        raise RunError("bad_request", str(error)) from error


def _answer(reply: Reply) -> dict[str, Any]:
    status, body, reason = reply
    if status == 200:
        return body
    if status == 409:
        raise RunError(body["code"], body["reason"], body.get("review_id"))
    raise RunError(REFUSALS.get(status, "store_unavailable"), reason)
