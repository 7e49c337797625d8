"""Gates the function tools of the OpenAI Agents SDK. It needs the extra `openai-agents`."""

from __future__ import annotations

import asyncio
import contextvars
import functools
import inspect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from agents import FunctionTool, function_tool
from agents.function_schema import function_schema
from pydantic_core import to_jsonable_python

from ._action import require_token
from ._dispatch import require_body, require_finished
from ._protect import ActionGrant, Denied, Destination, Guard, denial_code

__all__ = ["DeadboltDenied", "Denied", "denial_code", "protected_tool"]


class DeadboltDenied(Denied):
    """A denial with DeadBolt's text. The runner wraps it in a `UserError`, which `denial_code` unwraps."""

    def __str__(self) -> str:
        return f"deadbolt:{self.code}"


def protected_tool(
    *,
    agent_id: str,
    destination: Destination = None,
    action_grant: ActionGrant = None,
    wait_secs: float = 0,
    cwd: str | None = None,
    **sdk_options: Any,
) -> Callable[[Callable[..., Any]], FunctionTool]:
    """Replaces `function_tool`. A call is admitted after the SDK's validation and approval, right before it runs.

    A denial, like an error in the function, ends the run.
    """
    require_token("the agent id", agent_id)
    if sdk_options.pop("failure_error_function", None) is not None:
        raise ValueError("a failure_error_function would hide a denial and let the run go on")

    def decorate(function: Callable[..., Any]) -> FunctionTool:
        if not (inspect.isfunction(function) or inspect.ismethod(function)):
            raise TypeError("protected_tool takes a function, in place of function_tool; not an existing tool object")
        require_body(function, sync=False)
        name = sdk_options.get("name_override") or function.__name__
        takes_context = function_schema(function, use_docstring_info=False, strict_json_schema=False).takes_context
        omit = list(inspect.signature(function).parameters)[:1] if takes_context else []
        guard = Guard(
            function,
            agent_id,
            name,
            destination,
            action_grant,
            wait_secs,
            cwd,
            omit,
            DeadboltDenied,
            to_jsonable_python,
        )

        @functools.wraps(function)
        async def protected(*args: Any, **kwargs: Any) -> Any:
            with await guard.admit_async(args, kwargs):
                if inspect.iscoroutinefunction(function):
                    return await function(*args, **kwargs)
                return require_finished(await _in_own_thread(functools.partial(function, *args, **kwargs)))

        tool: FunctionTool = function_tool(protected, failure_error_function=None, **sdk_options)
        return tool

    return decorate


async def _in_own_thread(body: Callable[[], Any]) -> Any:
    """Runs `body` on a new thread. In a shared pool, an admitted call could start after its agent was killed."""
    executor = ThreadPoolExecutor(max_workers=1)
    try:
        return await asyncio.wrap_future(executor.submit(contextvars.copy_context().run, body))
    finally:
        executor.shutdown(wait=False)
