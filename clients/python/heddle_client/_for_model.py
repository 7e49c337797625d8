"""Helpers for the adapters that return a denial to the model."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ._protect import Denied


def require_function(function: object) -> None:
    """Refuses a tool object that the framework has already built, because its function would stay ungated."""
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        raise TypeError("protected_tool takes a function, not an existing tool object")


def telling_model(function: Callable[..., Any], failure: Callable[[str], Exception]) -> Callable[..., Any]:
    """Wraps a protected function, so that a denial becomes the error that its framework shows the model."""

    @contextmanager
    def translated() -> Iterator[None]:
        try:
            yield
        except Denied as denial:
            raise failure(f"Heddle {denial}".rstrip(".") + f". {_advice(denial)}") from denial

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        with translated():
            return function(*args, **kwargs)

    @functools.wraps(function)
    async def call_async(*args: Any, **kwargs: Any) -> Any:
        with translated():
            return await function(*args, **kwargs)

    return call_async if inspect.iscoroutinefunction(function) else call


def _advice(denial: Denied) -> str:
    if denial.code == "needs_human":
        return "Tell the user. The same call can run only once a person has approved it."
    if denial.code == "rate_limited":
        return "Wait before you try again."
    if denial.code in ("purpose_exceeded", "bad_request"):
        return "Do not repeat the call or work around this."
    return "Stop, and tell the user."
