// Each SDK's real runner behind one shape, with a scripted model. Tracing is off, and no provider is asked anything.
// `run(options, protection, input, meanwhile)` has the model call one tool. It gives what the model was shown of the
// tool and the tool's output, or throws the tool's error. With `meanwhile`, the run must pause for the SDK's approval.
import assert from "node:assert/strict";
import { Agent, run, setTracingDisabled, tool } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { protectTools } from "heddle/ai";
import { protectedTool } from "heddle/openai-agents";

setTracingDisabled(true);

/** The Vercel AI SDK, in the version that this runtime can load. */
export const ai = await import(globalThis.Deno ? "ai-7" : "ai");
const { MockLanguageModelV3 } = await import(globalThis.Deno ? "ai-7/test" : "ai/test");

/** A model for the OpenAI SDK that calls one tool, then says "done". */
export function openAiModel(name, input) {
  return new ScriptedModel([[functionCall(name, input, { callId: "call-1" })], [assistantMessage("done")]]);
}

/** The same for the Vercel AI SDK. */
export function aiModel(toolName, input) {
  const steps = [[{ type: "tool-call", toolCallId: "call-1", toolName, input: JSON.stringify(input) }]];
  return new MockLanguageModelV3({
    doGenerate: () => ({
      finishReason: { unified: steps.length > 0 ? "tool-calls" : "stop" },
      content: steps.pop() ?? [{ type: "text", text: "done" }],
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    }),
  });
}

async function runOpenAi({ guardrail, ...options }, protection, input, meanwhile) {
  const allow = async () => (await guardrail(), { behavior: { type: "allow" } });
  const inputGuardrails = guardrail && [{ name: "look", run: allow }];
  const made = (protection ? protectedTool(tool, protection) : tool)({ ...options, inputGuardrails });
  const agent = new Agent({ name: "clerk", tools: [made], model: openAiModel(made.name, input) });
  const config = { context: "ann", toolExecution: { preApprovalInputGuardrails: true } };
  let result = await run(agent, "go", config);
  if (meanwhile) {
    assert.equal(result.interruptions.length, 1);
    result.state.approve(result.interruptions[0]);
    await meanwhile();
    result = await run(agent, result.state, config);
  }
  assert.equal(result.finalOutput, "done");
  const { output } = result.newItems.find(({ type }) => type === "tool_call_output_item");
  return { shown: [made.name, made.description, made.parameters], output };
}

async function runAi({ name, parameters, ...options }, protection, input, meanwhile) {
  const plain = { [name]: ai.tool({ ...options, inputSchema: parameters }) };
  const tools = protection ? protectTools(plain, protection) : plain;
  // After a resumption, only this hook sees what the tool threw.
  const ends = [];
  const hooks = { experimental_onToolCallFinish: (end) => void ends.push(end.toolOutput ?? end) };
  const model = aiModel(name, input);
  const messages = [{ role: "user", content: "go" }];
  const first = await ai.generateText({ model, tools, messages, ...hooks });
  if (meanwhile) {
    const { approvalId } = first.content.find(({ type }) => type === "tool-approval-request");
    await meanwhile();
    const answer = { role: "tool", content: [{ type: "tool-approval-response", approvalId, approved: true }] };
    await ai.generateText({ model, tools, messages: [...messages, ...first.response.messages, answer], ...hooks });
  }
  const { error, output } = ends[0] ?? first.content.find(({ type }) => type === "tool-error");
  if (error !== undefined) throw error;
  return { shown: model.doGenerateCalls[0].tools, output };
}

export const RUNNERS = { "@openai/agents": runOpenAi, ai: runAi };
