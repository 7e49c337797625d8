"""Gates the function tools of Pydantic AI. It needs the extra `pydantic-ai`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from pydantic_ai import Tool
from pydantic_ai.exceptions import ToolFailed

from ._for_model import require_function, telling_model
from ._protect import ActionGrant, Destination, protect

__all__ = ["protected_tool"]


def protected_tool(
    *,
    agent_id: str,
    destination: Destination = None,
    action_grant: ActionGrant = None,
    wait_secs: float = 0,
    cwd: str | None = None,
    **tool_options: Any,
) -> Callable[[Callable[..., Any]], Tool[Any]]:
    """Makes a `Tool` of a function. A denial reaches the model as a failed call, and uses none of its retries.

    The gate does not see the `RunContext`.
    """

    def decorate(function: Callable[..., Any]) -> Tool[Any]:
        require_function(function)
        plain: Tool[Any] = Tool(function, **tool_options)
        guard = protect(
            agent_id,
            plain.name,
            destination=destination,
            action_grant=action_grant,
            wait_secs=wait_secs,
            cwd=cwd,
            omit=list(inspect.signature(function).parameters)[:1] if plain.takes_ctx else [],
        )
        return Tool(telling_model(guard(function), ToolFailed), **tool_options)

    return decorate
