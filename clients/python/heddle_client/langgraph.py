"""Gates the tools of LangGraph and LangChain. It needs the extra `langgraph`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from langchain_core.tools import BaseTool, ToolException, tool

from ._for_model import require_function, telling_model
from ._protect import ActionGrant, Destination, protect

__all__ = ["protected_tool"]


def protected_tool(
    *,
    agent_id: str,
    name: str | None = None,
    destination: Destination = None,
    action_grant: ActionGrant = None,
    wait_secs: float = 0,
    cwd: str | None = None,
    **tool_options: Any,
) -> Callable[[Callable[..., Any]], BaseTool]:
    """Replaces `@tool`. A denial reaches the model as the tool's error, and the run continues.

    The gate sees none of the parameters that the framework fills in, such as a `ToolRuntime` or a `RunnableConfig`.
    """

    def decorate(function: Callable[..., Any]) -> BaseTool:
        require_function(function)
        tool_name = name or function.__name__
        guard = protect(
            agent_id,
            tool_name,
            destination=destination,
            action_grant=action_grant,
            wait_secs=wait_secs,
            cwd=cwd,
            omit=_injected(function),
        )
        made: BaseTool = tool(tool_name, **tool_options)(telling_model(guard(function), ToolException))
        made.handle_tool_error = True
        return made

    return decorate


def _injected(function: Callable[..., Any]) -> list[str]:
    """Returns the parameters that the framework fills in. It uses the annotations, as `args_schema` may omit some."""
    schema: Any = tool("probe", description="probe")(function).tool_call_schema
    return [
        name
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        # LangChain renames a parameter called `args` or `kwargs`.
        and name not in ("args", "kwargs")
        and name not in schema.model_fields
    ]
