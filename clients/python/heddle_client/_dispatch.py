"""Runs a body behind the gate. What the body returns or raises passes through."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from types import TracebackType
from typing import TYPE_CHECKING, Any, Generic, TypeVar, Union

from ._action import copy_action
from ._calls import Decision, admit_call, admit_call_async, failed, report_outcome

T = TypeVar("T")
MaybeAwaitable = Union[Awaitable[T], T]

if TYPE_CHECKING:
    from typing_extensions import NotRequired, TypedDict

    class Dispatched(TypedDict, Generic[T]):
        """The result of dispatching a call. It has a `result` only if it was executed."""

        executed: bool
        decision: Decision
        result: NotRequired[T]


def dispatch(
    agent_id: str,
    tool: str,
    body: Callable[[], T],
    dest: str | None = None,
    *,
    arguments: Mapping[str, Any] | None = None,
    wait_secs: float = 0,
    cwd: str | None = None,
) -> Dispatched[T]:
    """Admits a call, runs `body` if it is allowed, and reports how it ended."""
    require_body(body, sync=True)
    return _run(admit_call(agent_id, tool, dest, arguments=arguments, wait_secs=wait_secs, cwd=cwd), body)


async def dispatch_async(
    agent_id: str,
    tool: str,
    body: Callable[[], MaybeAwaitable[T]],
    dest: str | None = None,
    *,
    arguments: Mapping[str, Any] | None = None,
    wait_secs: float = 0,
    cwd: str | None = None,
) -> Dispatched[T]:
    """As `dispatch`, without blocking the loop. It awaits what `body` returns, if that can be awaited."""
    require_body(body, sync=False)
    decision = await admit_call_async(agent_id, tool, dest, arguments=arguments, wait_secs=wait_secs, cwd=cwd)
    return await _run_async(decision, body)


def dispatch_action(action: Mapping[str, Any], body: Callable[[dict[str, Any]], T]) -> Dispatched[T]:
    """Dispatches an approved exact action. `body` gets a copy of the arguments that were admitted."""
    require_body(body, sync=True)
    try:
        call = call_of(action)
    except (TypeError, ValueError) as error:
        return {"executed": False, "decision": failed("bad_request", error)}
    return _run(admit_call(**call), partial(body, call["arguments"]))


async def dispatch_action_async(
    action: Mapping[str, Any], body: Callable[[dict[str, Any]], MaybeAwaitable[T]]
) -> Dispatched[T]:
    """As `dispatch_action`, without blocking the loop."""
    require_body(body, sync=False)
    try:
        call = call_of(action)
    except (TypeError, ValueError) as error:
        return {"executed": False, "decision": failed("bad_request", error)}
    return await _run_async(await admit_call_async(**call), partial(body, call["arguments"]))


def call_of(action: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the `admit_call` arguments for a copy of an action."""
    call: dict[str, Any] = {**copy_action(action)}
    del call["version"]
    call["grant"] = {"nonce": call.pop("nonce"), "expires_at": call.pop("expires_at")}
    return call


def require_body(body: object, *, sync: bool) -> None:
    """Refuses a body that would not run right after its admission, before an approval is spent on it."""
    if not callable(body):
        raise TypeError("the body must be a function, which is called once the gate allows")
    if sync and inspect.iscoroutinefunction(body):
        raise TypeError("the body is async; use the async form of this function")
    if inspect.isgeneratorfunction(body) or inspect.isasyncgenfunction(body):
        raise TypeError("a generator would run long after its admission; gate what it calls")


def require_finished(result: T) -> T:
    """Returns a sync body's result, but raises TypeError for an awaitable, whose work has not run yet."""
    if not inspect.isawaitable(result):
        return result
    if inspect.iscoroutine(result):
        result.close()
    raise TypeError("the body returned something to await; make it async, and use the async form")


class Reporting:
    """Reports how the block that it surrounds ends."""

    def __init__(self, decision: Decision) -> None:
        self._call_id = decision["call_id"]

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        # A BaseException that is not an Exception interrupted the body: a cancellation, Ctrl-C or an exit.
        report_outcome(
            self._call_id, "ok" if error is None else "error" if isinstance(error, Exception) else "cancelled"
        )


def _run(decision: Decision, body: Callable[[], T]) -> Dispatched[T]:
    if decision["decision"] != "allow":
        return {"executed": False, "decision": decision}
    with Reporting(decision):
        return {"executed": True, "decision": decision, "result": require_finished(body())}


async def _run_async(decision: Decision, body: Callable[[], Any]) -> Dispatched[Any]:
    if decision["decision"] != "allow":
        return {"executed": False, "decision": decision}
    with Reporting(decision):
        result = body()
        return {
            "executed": True,
            "decision": decision,
            "result": await result if inspect.isawaitable(result) else result,
        }
