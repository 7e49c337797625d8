// Runs the Python examples in docs/ with PYTHON, which has the wheel and the OpenAI Agents SDK.
import assert from "node:assert/strict";
import { EXAMPLES, runExample } from "../clients/doc_examples.ts";

const RUN_THE_AGENT = `
import agents, agents.testing as scripted
agents.set_tracing_disabled(True)
call = scripted.function_call("refund", {"cents": 900}, call_id="1")
agent.model = scripted.ScriptedModel([[call], [scripted.assistant_message("done")]])
print(agents.Runner.run_sync(agent, "go").new_items[1].output)
`;

const examples = EXAMPLES.filter(({ language }) => language === "python");
assert.ok(examples.length >= 5);

for (const example of examples) {
  const ending = example.sdk && { code: example.code + RUN_THE_AGENT, output: "refunded 900\n" };
  Deno.test(`the example at ${example.where} runs`, () =>
    runExample({ ...example, ...ending }, [Deno.env.get("PYTHON")]));
}
