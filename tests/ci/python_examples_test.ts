// Runs the Python examples in docs/ with PYTHON, which has the wheel and the SDKs.
import assert from "node:assert/strict";
import { EXAMPLES, runExample } from "../clients/doc_examples.ts";

/** For each SDK, code that has the example's tool called, and prints its result. */
const ENDINGS = {
  agents: `
import agents, agents.testing as scripted
agents.set_tracing_disabled(True)
call = scripted.function_call("refund", {"cents": 900}, call_id="1")
agent.model = scripted.ScriptedModel([[call], [scripted.assistant_message("done")]])
print(agents.Runner.run_sync(agent, "go").new_items[1].output)
`,
  langgraph: `
from langchain_core.messages import AIMessage
from langgraph.graph import MessagesState, StateGraph
graph = StateGraph(MessagesState).add_node("tools", tools).set_entry_point("tools").compile()
call = AIMessage("", tool_calls=[{"name": "refund", "args": {"cents": 900}, "id": "1"}])
print(graph.invoke({"messages": [call]})["messages"][-1].content)
`,
  pydantic_ai: `
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
def model(messages, info):
    part = ToolCallPart("refund", {"cents": 900}) if len(messages) == 1 else TextPart(messages[-1].parts[0].content)
    return ModelResponse(parts=[part])
print(agent.run_sync("go", model=FunctionModel(model)).output)
`,
};

const examples = EXAMPLES.filter(({ language }) => language === "python");
assert.ok(examples.length >= 5);

for (const example of examples) {
  const ending = example.sdk && { code: example.code + ENDINGS[example.sdk], output: "refunded 900\n" };
  Deno.test(`the example at ${example.where} runs`, () =>
    runExample({ ...example, ...ending }, [Deno.env.get("PYTHON")]));
}
