"""The decorator that gates a function."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, Union, cast

from ._action import require_token
from ._arguments import to_json
from ._calls import Decision, admit_call, admit_call_async, failed, report_outcome
from ._dispatch import Reporting, call_of, require_body, require_finished

F = TypeVar("F", bound=Callable[..., Any])
Destination = Union[str, Callable[[dict[str, Any]], str], None]
ActionGrant = Union[Mapping[str, Any], Callable[[dict[str, Any]], Mapping[str, Any]], None]


class Denied(RuntimeError):
    """Raised by a protected function when its call is denied."""

    def __init__(self, code: str, rule: str = "", reason: str = "", review_id: str | None = None) -> None:
        super().__init__(code, rule, reason, review_id)
        self.code = code
        self.rule = rule
        self.reason = reason
        self.review_id = review_id

    def __str__(self) -> str:
        return f"denied ({self.code}) by {self.rule}: {self.reason}"


def denial_code(error: BaseException | None) -> str | None:
    """Returns the code of the denial behind an error, however an SDK has wrapped it; None for any other error."""
    seen = set()
    while error is not None and id(error) not in seen:
        if isinstance(error, Denied):
            return error.code
        seen.add(id(error))
        error = error.__cause__
    return None


def protect(
    agent_id: str,
    tool: str | None = None,
    *,
    destination: Destination = None,
    action_grant: ActionGrant = None,
    wait_secs: float = 0,
    cwd: str | None = None,
    omit: Collection[str] = ("self", "cls"),
) -> Callable[[F], F]:
    """Admits each call of a function, sync or async, under its name. A denial raises `Denied`.

    The gate sees every parameter by name, with defaults applied, except those in `omit`.
    """
    require_token("the agent id", agent_id)

    def decorate(function: F) -> F:
        require_body(function, sync=False)
        guard = Guard(function, agent_id, tool or function.__name__, destination, action_grant, wait_secs, cwd, omit)

        @functools.wraps(function)
        def protected(*args: Any, **kwargs: Any) -> Any:
            with guard.admit(args, kwargs):
                return require_finished(function(*args, **kwargs))

        @functools.wraps(function)
        async def protected_async(*args: Any, **kwargs: Any) -> Any:
            with await guard.admit_async(args, kwargs):
                return await function(*args, **kwargs)

        # Each has the function's own parameters and result.
        return cast(F, protected_async if inspect.iscoroutinefunction(function) else protected)

    return decorate


@dataclass
class Guard:
    """Turns the calls of one function into admissions."""

    function: Callable[..., Any]
    agent_id: str
    tool: str
    destination: Destination
    action_grant: ActionGrant
    wait_secs: float
    cwd: str | None
    omit: Collection[str]
    denied: type[Denied] = Denied
    # Converts validated values to JSON, for an SDK that knows more types than this client.
    convert: Callable[[dict[str, Any]], dict[str, Any]] = dict

    def __post_init__(self) -> None:
        require_token("the tool's name", self.tool)
        if self.destination is not None and not callable(self.destination):
            require_token("the destination", self.destination)
        self._signature = inspect.signature(self.function)

    def admit(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Reporting:
        """Admits one call, and returns the context manager to run it in. Raises `Denied` when it must not run."""
        named, call, judged = self._prepare(args, kwargs)
        return self._settle(admit_call(**call), named, judged)

    async def admit_async(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Reporting:
        """As `admit`, without blocking the loop."""
        named, call, judged = self._prepare(args, kwargs)
        return self._settle(await admit_call_async(**call), named, judged)

    def _prepare(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any], str]:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        omitted = {name: value for name, value in bound.arguments.items() if name in self.omit}
        named = {name: value for name, value in bound.arguments.items() if name not in self.omit}

        def resolve(setting: Any) -> Any:
            # A resolver gets a copy, so that it cannot change what runs.
            return require_finished(setting({**omitted, **copy.deepcopy(named)})) if callable(setting) else setting

        dest = None if self.destination is None else require_token("the destination", resolve(self.destination))
        call: dict[str, Any] = {"agent_id": self.agent_id, "tool": self.tool, "dest": dest}
        if self.action_grant is None:
            call["arguments"] = self.convert(named)
        else:
            self._require_exact_signature()
            grant = resolve(self.action_grant)
            if not isinstance(grant, Mapping) or grant.keys() != {"nonce", "expires_at"}:
                raise ValueError("a grant must be exactly {nonce, expires_at}, as in the approved action")
            call = call_of({**call, **grant, "version": 1, "arguments": named})
        return named, {**call, "wait_secs": self.wait_secs, "cwd": self.cwd}, to_json(call["arguments"])

    def _require_exact_signature(self) -> None:
        for name, parameter in self._signature.parameters.items():
            if name in self.omit or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise TypeError(f"an exact action cannot cover the parameter '{name}' of '{self.tool}'")

    def _settle(self, decision: Decision, named: dict[str, Any], judged: str) -> Reporting:
        # The body gets the caller's own objects, which other code could have changed while the call was waiting.
        if decision["decision"] == "allow" and to_json(self.convert(named)) != judged:
            report_outcome(decision["call_id"], "cancelled")
            decision = failed("bad_request", "the arguments changed while the call was being admitted")
        if decision["decision"] != "allow":
            raise self.denied(decision["code"], decision["rule"], decision["reason"], decision.get("review_id"))
        return Reporting(decision)
