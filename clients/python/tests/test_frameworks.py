"""The adapters for LangGraph and Pydantic AI, in real runs with a scripted model."""

from __future__ import annotations

import asyncio
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolCallId
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, ToolRuntime
from pydantic import BaseModel
from pydantic_ai import Agent, RunContext
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from heddle_client import langgraph, pydantic_ai

CAP = {"id": "cap", "deny": "args.cents > 50", "reason": "Send this to finance"}
ASK = {"id": "ask", "review": "true"}


class Order(BaseModel):
    cents: int


def run_graph(tool, *calls, sync=False):
    """Makes the calls one after another in one run, and gives what the model was told of each."""

    def model(state):
        step = len(state["messages"]) // 2
        asked = [{"name": tool.name, "args": args, "id": str(step)} for args in calls[step : step + 1]]
        return {"messages": [AIMessage("", tool_calls=asked)]}

    graph = StateGraph(MessagesState).add_node(model).add_node("tools", ToolNode([tool]))
    graph.add_edge(START, "model").add_edge("tools", "model")
    graph.add_conditional_edges("model", lambda state: "tools" if state["messages"][-1].tool_calls else "__end__")
    start = {"messages": []}
    state = graph.compile().invoke(start) if sync else asyncio.run(graph.compile().ainvoke(start))
    return [message.content for message in state["messages"] if message.type == "tool"]


def run_agent(tool, *calls):
    """As `run_graph`, in Pydantic AI."""

    def model(messages, info):
        asked = [ToolCallPart(tool.name, args) for args in calls[len(messages) // 2 :][:1]]
        return ModelResponse(parts=asked or [TextPart("done")])

    messages = asyncio.run(Agent(FunctionModel(model), tools=[tool]).run("go", deps=object())).all_messages()
    return [part.content for message in messages for part in message.parts if part.part_kind == "tool-return"]


@pytest.fixture(params=[(langgraph, run_graph), (pydantic_ai, run_agent)], ids=["langgraph", "pydantic_ai"])
def framework(request):
    adapter, run = request.param
    return adapter.protected_tool, run


@pytest.mark.parametrize("is_async", [False, True])
def test_denials_reach_the_model_and_the_run_goes_on(gate, framework, is_async):
    protected_tool, run = framework
    gate.allow("refund", rules=[CAP])
    ran = []

    def plain(cents: int) -> str:
        """Refunds."""
        ran.append(cents)
        return "refunded"

    async def awaited(cents: int) -> str:
        """Refunds."""
        return plain(cents)

    tool = protected_tool(agent_id="a", name="refund")(awaited if is_async else plain)
    *denied, allowed = run(tool, *[{"cents": 90}] * 4, {"cents": 9})
    assert len(denied) == 4 and all("by cap: Send this to finance. Do not repeat" in text for text in denied)
    assert (allowed, ran) == ("refunded", [9])
    gate.outcomes("ok")


def test_rules_see_validated_arguments(gate, framework):
    protected_tool, run = framework
    gate.allow("refund", rules=[{**CAP, "deny": "args.order.cents > 50"}])

    @protected_tool(agent_id="a")
    def refund(order: Order) -> str:
        """Refunds."""
        return "refunded"

    nest = (lambda order: {"order": order}) if run is run_graph else dict
    denied, allowed = run(refund, nest({"cents": "90"}), nest({"cents": "9"}))
    assert "Send this to finance" in denied and allowed == "refunded"


def test_an_error_in_the_body_is_not_taken_for_a_denial(gate, framework):
    protected_tool, run = framework
    gate.allow("refund")

    @protected_tool(agent_id="a")
    def refund(cents: int) -> str:
        """Refunds."""
        raise KeyError("no such order")

    with pytest.raises(KeyError):
        run(refund, {"cents": 9})
    gate.outcomes("error")


def approve_and_repeat(gate, run):
    assert "once a person has approved it" in run()[0]
    held = gate.held()
    assert held["arguments"] == {"cents": 9}
    gate.cli("approve", held["id"])
    return run()


def test_langgraph_keeps_injected_parameters_from_the_gate(gate):
    gate.allow("refund", rules=[ASK])

    @langgraph.protected_tool(agent_id="a")
    def refund(
        cents: int,
        runtime: ToolRuntime,
        config: RunnableConfig,
        state: Annotated[dict, InjectedState],
        call_id: Annotated[str, InjectedToolCallId],
    ) -> str:
        """Refunds."""
        return f"{runtime.tool_call_id} {call_id} {len(state['messages'])} {'configurable' in config}"

    assert approve_and_repeat(gate, lambda: run_graph(refund, {"cents": 9}, sync=True)) == ["0 0 1 True"]


def test_langgraph_shows_the_gate_a_parameter_that_a_custom_schema_leaves_out(gate):
    gate.allow("refund", rules=[CAP])

    @langgraph.protected_tool(agent_id="a", args_schema={"type": "object", "properties": {}})
    def refund(cents: int = 1) -> str:
        """Refunds."""
        return "refunded"

    assert "Send this to finance" in run_graph(refund, {"cents": 90})[0]


def test_pydantic_ai_keeps_the_context_from_the_gate(gate):
    gate.allow("refund", rules=[ASK])

    @pydantic_ai.protected_tool(agent_id="a")
    def refund(ctx: RunContext[object], cents: int) -> str:
        """Refunds."""
        return ctx.tool_name

    assert approve_and_repeat(gate, lambda: run_agent(refund, {"cents": 9})) == ["refund"]
