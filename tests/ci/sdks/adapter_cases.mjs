// The acceptance cases of the Python adapter, under their numbers, for both TypeScript adapters. Number 4 does not
// apply: both SDKs hand over their context beside the arguments, never among them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import process from "node:process";
import { test } from "node:test";
import { tool } from "@openai/agents";
import { protectTools, wasDenied } from "heddle/ai";
import { denialCode, fingerprint, policy, prepareAction, status } from "heddle/client";
import { protectedTool } from "heddle/openai-agents";
import { z } from "zod";
import { withGate } from "./live_gate.mjs";
import { ai, aiModel, RUNNERS } from "./runners.mjs";

const A = { agentId: "a" };

/** An agent whose tool `write` notes its effects. `said` gives "ran", a denial's code, or another error's name. */
function sceneOf(gate, run) {
  const effects = [];
  const write = {
    name: "write",
    description: "Writes",
    parameters: z.object({ text: z.string(), mode: z.string().default("plain") }),
    execute: ({ text, mode }) => (effects.push(`${text}:${mode}`), "written"),
  };
  const said = ({ input = { text: "hi" }, protection, meanwhile, ...options } = {}) =>
    run({ ...write, ...options }, { ...A, ...protection }, input, meanwhile)
      .then(() => "ran", (error) => denialCode(error) ?? (error.error ?? error).name ?? error);

  async function grant(args = { text: "hi", mode: "plain" }) {
    const action = prepareAction("a", "write", args);
    await gate.cli(
      "action",
      "approve",
      "--file",
      gate.file("action.json", action),
      "--fingerprint",
      fingerprint(action),
    );
    return { nonce: action.nonce, expires_at: action.expires_at };
  }

  async function oneShot() {
    await policy("a", { irreversible: ["write"] });
    await gate.cli("approve", "--agent", "a", "--tool", "write");
  }

  async function assertOneShotSurvives() {
    assert.deepEqual([[...effects], await said(), await said()], [[], "ran", "needs_human"]);
  }

  return { ...gate, run, effects, write, said, grant, oneShot, assertOneShotSurvives };
}

const CASES = {
  async "1: an exact grant covers defaults, survives the SDK's pause and runs once"({ said, grant, effects }) {
    const call = { protection: { actionGrant: await grant() }, needsApproval: true };
    assert.equal(await said({ ...call, meanwhile: () => assert.deepEqual(effects, []) }), "ran");
    assert.deepEqual([await said({ ...call, meanwhile() {} }), effects], ["needs_human", ["hi:plain"]]);
  },
  async "2: changed arguments leave the grant usable"({ said, grant, effects }) {
    const protection = { actionGrant: await grant() };
    assert.equal(await said({ protection, input: { text: "other" } }), "needs_human");
    assert.deepEqual([await said({ protection }), effects], ["ran", ["hi:plain"]]);
  },
  async "3: a grant resolver cannot alter the effect"({ said, grant, effects }) {
    const granted = await grant();
    const actionGrant = (args) => (args.text = "other", granted);
    assert.deepEqual([await said({ protection: { actionGrant } }), effects], ["ran", ["hi:plain"]]);
  },
  async "5: a credential admits, sets no policy and can be revoked"({ said, cli, dir, effects }) {
    await cli("credential", "issue", "--agent", "a", "--id", "c", "--out", `${dir}/secret`);
    process.env.DEADBOLT_ADMISSION_TOKEN = readFileSync(`${dir}/secret`, "utf8");
    assert.deepEqual([await said(), (await policy("a", { tools: ["*"] })).code], ["ran", "forbidden"]);
    await cli("credential", "revoke", "--id", "c");
    assert.deepEqual([await said(), effects], ["unauthorized", ["hi:plain"]]);
  },
  async "6: an allow writes, and a narrowed list denies"({ said, effects }) {
    assert.equal(await said(), "ran");
    await policy("a", { tools: ["read"] });
    assert.deepEqual([await said(), effects], ["purpose_exceeded", ["hi:plain"]]);
  },
  async "7: a pause, a kill and a stopped sidecar deny"({ said, cli, stop, effects }) {
    for (const [verb, code] of [["pause", "paused"], ["kill", "killed"]]) {
      await cli(verb, "--agent", "a");
      assert.deepEqual([await said(), (await status("a")).agents[0].state], [code, code]);
    }
    await stop();
    assert.deepEqual([await said(), effects], ["store_unavailable", []]);
  },
  async "8: a kill between the SDK's approval and resumption wins"({ said, cli, effects }) {
    const meanwhile = () => cli("kill", "--agent", "a");
    assert.deepEqual([await said({ needsApproval: true, meanwhile }), effects], ["killed", []]);
  },
  async "9: the SDK's checks and pause spend no one-shot"({ said, json, oneShot, effects, run }) {
    await oneShot();
    const standing = [];
    const look = async () => standing.push((await json("check", "--agent", "a", "--tool", "write")).decision);
    assert.equal(await said({ needsApproval: true, guardrail: look, meanwhile: look }), "ran");
    // Only the OpenAI SDK has guardrails, which run before and after the pause.
    assert.deepEqual(standing, Array(run === RUNNERS.ai ? 1 : 3).fill("allow"));
    assert.deepEqual([await said(), effects], ["needs_human", ["hi:plain"]]);
  },
  async "10: eight concurrent runs share one approval"({ said, oneShot, effects }) {
    await oneShot();
    const all = await Promise.all(Array.from({ length: 8 }, () => said()));
    assert.deepEqual([all.sort(), effects], [[...Array(7).fill("needs_human"), "ran"], ["hi:plain"]]);
  },
  async "11: a function for needsApproval still pauses, and the default is used"({ said, effects }) {
    const needsApproval = (...seen) => seen.some((value) => value?.text === "hi");
    assert.deepEqual([await said({ needsApproval, meanwhile() {} }), effects], ["ran", ["hi:plain"]]);
  },
  async "12: schema, description, context and result match a plain tool's"({ run, write }) {
    const options = { ...write, execute: ({ text }, beside) => `${text} ${beside.context ?? beside.toolCallId}` };
    const [plain, gated] = [await run(options, undefined, { text: "hi" }), await run(options, A, { text: "hi" })];
    assert.deepEqual(gated, plain);
    assert.match(gated.output, /^hi (ann|call-1)$/);
  },
  async "13: the destination resolver sees validated arguments"({ said, effects }) {
    await policy("a", { dest: ["good.plain"] });
    const protection = { destination: ({ text, mode }) => `${text}.${mode}` };
    assert.equal(await said({ protection, input: { text: "good" } }), "ran");
    assert.deepEqual([await said({ protection }), effects], ["purpose_exceeded", ["good:plain"]]);
  },
  async "14: a resolver that finds nothing fails before admission"(scene) {
    await scene.oneShot();
    assert.equal(await scene.said({ protection: { destination: () => undefined } }), "TypeError");
    await scene.assertOneShotSurvives();
  },
  async "15: an error in the body passes through once, and is no denial"({ said, outcomes }) {
    assert.equal(await said({ execute: () => JSON.parse("{") }), "SyntaxError");
    await outcomes("error");
  },
  async "16: the name that the model sees is the name in the policy"({ said, run }) {
    const name = "save-it";
    assert.equal(await said({ name }), "purpose_exceeded");
    await policy("a", { tools: [run === RUNNERS.ai ? name : "save_it"] });
    assert.deepEqual([await said({ name }), await said()], ["ran", "purpose_exceeded"]);
  },
  async "17: a schema failure comes before admission"(scene) {
    await scene.oneShot();
    assert.match(await scene.said({ input: { text: 5 } }), /InvalidToolInput|Invalid input/);
    await scene.assertOneShotSurvives();
  },
  async "18: an async resolver has no effect"({ said, effects }) {
    for (const protection of [{ destination: () => Promise.resolve("h") }, { actionGrant: () => Promise.reject() }]) {
      assert.deepEqual([await said({ protection }), effects], ["TypeError", []]);
    }
  },
  async "a held call goes on once a person approves its arguments"({ said, held, cli, effects, outcomes }) {
    await policy("a", { irreversible: ["write"] });
    const running = said({ protection: { waitSecs: 60 } });
    const review = await held();
    assert.deepEqual([review.arguments, effects], [{ text: "hi", mode: "plain" }, []]);
    await cli("approve", review.id);
    assert.equal(await running, "ran");
    await outcomes("ok");
  },
};

const inScene = (run, body) => () => withGate({ tools: ["write"] }, (gate) => body(sceneOf(gate, run)));

for (const [sdk, run] of Object.entries(RUNNERS)) {
  for (const [name, body] of Object.entries(CASES)) test(`${sdk} ${name}`, inScene(run, body));
}

test("19: set-up refuses a made tool, an error function, a tool that it cannot stop and a bad agent id", () => {
  const options = { name: "write", description: "", parameters: z.object({}), execute() {} };
  assert.throws(() => protectedTool(tool(options), A), TypeError);
  assert.throws(() => protectedTool(tool, A)(tool(options)), TypeError);
  assert.throws(() => protectedTool(tool, A)({ ...options, errorFunction: () => "never mind" }), TypeError);
  assert.throws(() => protectedTool(tool, { agentId: "a b" })(options), TypeError);
  assert.throws(() => protectTools({ write: options }, { agentId: "a b" }), TypeError);
  assert.throws(() => protectTools({ write: { inputSchema: options.parameters } }, A), /no `execute`/);
});

test(
  "@openai/agents: the SDK's timeout withdraws a held call",
  inScene(RUNNERS["@openai/agents"], async (scene) => {
    await policy("a", { irreversible: ["write"] });
    const { output } = await scene.run({ ...scene.write, timeoutMs: 2000 }, { ...A, waitSecs: 60 }, { text: "hi" });
    assert.match(output, /timed out/);
    await scene.cli("approve", (await scene.held()).id);
    await scene.assertOneShotSurvives();
  }),
);

test(
  "ai: a streaming tool is admitted before its first step, and wasDenied ends the loop",
  inScene(RUNNERS.ai, async ({ run, write, effects, cli, outcomes }) => {
    async function* execute() {
      yield effects.push("started");
      yield "last";
    }
    for (const body of [execute, () => execute()]) {
      assert.equal((await run({ ...write, execute: body }, A, { text: "hi" })).output, "last");
    }
    await outcomes("ok", "ok");
    await cli("kill", "--agent", "a");
    const tools = protectTools({ write: ai.tool({ inputSchema: write.parameters, execute }) }, A);
    const loop = (stopWhen) =>
      ai.generateText({ model: aiModel("write", { text: "" }), tools, prompt: "go", stopWhen });
    assert.deepEqual([(await loop(wasDenied)).steps.length, (await loop(() => false)).steps.length], [1, 2]);
    assert.equal(effects.length, 2);
  }),
);
