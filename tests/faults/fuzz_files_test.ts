// Spoilt copies of each file that people or hosts hand in. All go to the reader, and a few to the executable too.
import assert from "node:assert/strict";
import { audit } from "../../app/audit/audit.ts";
import { parseEvent } from "../../gate/adapters/hooks/parse_event.ts";
import { readGrantsFile } from "../../gate/adapters/mcp/grants_file.ts";
import { runTests } from "../../gate/admit/run_policy_tests.ts";
import { fingerprintOf, parseEnvelope } from "../../gate/model/exact_action.ts";
import { readPolicy } from "../../gate/policy/parse_policy.ts";
import { readInput } from "../../host/read_input.ts";
import { isCheckpointValid, parseCheckpoints } from "../../seal/checkpoint.ts";
import { privateKeyPem, verifySignature } from "../../seal/ed25519.ts";
import { parseJsonc } from "../../seal/jsonc.ts";
import { readKeyFile } from "../../seal/key_file.ts";
import { defineWorkflow } from "../../shuttle/definition/define_workflow.ts";
import { readKeysFile } from "../../shuttle/graph/register_keys.ts";
import { importRuns } from "../../shuttle/runs/import_runs.ts";
import { addAgent } from "../gate/sidecar.ts";
import { shellEvent } from "../hooks/hook_box.ts";
import { CHECKED, TICKET } from "../shuttle/fixtures.ts";
import { count, CRASH, drill, sized } from "./drill.ts";
import { faultBox } from "./fault_box.ts";
import { mutate, takes } from "./mutate.ts";

const textOf = (path) => readInput(path, Infinity);

const ENVELOPE = {
  version: 1,
  agent_id: "a",
  tool: "t",
  dest: "h.test",
  arguments: { n: [1] },
  nonce: "n",
  expires_at: 9,
};

const RULES = [
  { id: "in", tools: ["*_file"], require: "within(args.path, '/srv') && host(args.url) == 'h.test'" },
  { id: "sh", tools: ["Bash"], deny: "commands(args.command).exists(c, c[0].matches('^rm'))", reason: "No" },
  { id: "big", tools: ["pay"], review: "args.cents > 5000" },
  { id: "cost", tools: ["pay"], cost: "args.cents / 100.0" },
  { id: "rate", limit: { calls: 10, per: "1h" } },
];

const POLICY = {
  agents: { a: { idle: "none", tools: ["*"], spend_cap: 200, rules: RULES }, b: { parent: "a", irreversible: ["rm"] } },
  tests: [
    { agent: "a", tool: "Bash", args: { command: "ls | rm x" }, expect: "purpose_exceeded" },
    { agent: "b", tool: "pay", args: { cents: 6000 }, expect: "needs_human" },
  ],
};

const DEFINITION = {
  ...CHECKED,
  transitions: [...CHECKED.transitions, { step: "x", from: "open", to: "open", after: "1d", by: ["*"], not_by: ["x"] }],
  states: { open: { tools: ["read_*"] } },
};

function importLines(run) {
  const at = "2026-08-02T00:00:00Z";
  const claim = { type: "transition", run, step: "claim", from: "open", to: "claimed", at, data: { n: 1 } };
  const records = [{ ...TICKET, type: "define", at }, { type: "start", run, definition: "ticket", at }, claim];
  return records.map((record) => JSON.stringify(record)).join("\n");
}

const registrations = (verb) => async (box) => {
  await box.ok("keys init alice --workflow ticket");
  return {
    sample: await box.ok(verb),
    read: (name) => readKeysFile({ text: textOf(name), name }, "urn:shuttle:"),
    args: (path) => `keys register ${path}`,
  };
};

/** Each gives a good `sample`, a `read` that also checks what it takes, and the `args` and `options` of a verb. */
const INPUTS = {
  envelopes: () => ({
    sample: JSON.stringify(ENVELOPE),
    read(path) {
      const isApproved = fingerprintOf(parseEnvelope(textOf(path))) === fingerprintOf(ENVELOPE);
      if (isApproved) assert.deepEqual(JSON.parse(textOf(path)), ENVELOPE);
    },
    args: (path) => `gate action inspect --file ${path}`,
  }),
  "policy files": () => ({
    sample: JSON.stringify(POLICY),
    read: async (path) => await runTests(await readPolicy(path)),
    args: (path) => `gate test ${path}`,
  }),
  definitions: (box) => ({
    sample: JSON.stringify(DEFINITION),
    read: (path) => defineWorkflow(box.shuttle, parseJsonc(textOf(path), path)),
    args: (path) => `define ${path}`,
    finish: box.assertAudits,
  }),
  "import files": (box) => ({
    sample: (round) => importLines(`r${round}`),
    async read(name) {
      const before = box.shuttle.log.head();
      await importRuns(box.shuttle, { text: textOf(name), name, agent: "alice" }).catch(async (error) => {
        await box.shuttle.log.refresh();
        assert.deepEqual(box.shuttle.log.head(), before);
        throw error;
      });
    },
    args: (path) => `import-run ${path} --agent alice`,
    finish: box.assertAudits,
  }),
  "key files": (box) => ({
    sample: privateKeyPem(),
    async read(path) {
      const key = await readKeyFile(path);
      assert.ok(await verifySignature(key.publicKey, "text", await key.sign("text")));
    },
    args: () => "keys init input",
    options: () => ({ env: { SHUTTLE_KEY_DIR: box.dir } }),
  }),
  "registrations in Turtle": registrations("keys rotate alice"),
  "registrations in JSON": async (box) => {
    const input = await registrations("keys list --json")(box);
    return { ...input, sample: JSON.stringify(JSON.parse(input.sample)) };
  },
  async checkpoints(box) {
    await defineWorkflow(box.shuttle, { value: TICKET });
    await box.ok("gate ensure --agent a");
    const sample = await box.ok("checkpoint");
    return {
      sample,
      async read(path) {
        const checkpoints = parseCheckpoints(textOf(path), path);
        for (const each of checkpoints) if (await isCheckpointValid(each)) assert.deepEqual(each, JSON.parse(sample));
        await audit({ env: box.getEnv, checkpoints });
      },
      args: (path) => `audit --against ${path}`,
    };
  },
  async "grants files"(box) {
    await addAgent(box, "a");
    return {
      sample: JSON.stringify({ refund: { nonce: "n", expires_at: 9 }, pay: { nonce: "m", expires_at: 9 } }),
      read: readGrantsFile,
      args: () => "gate mcp-proxy --agent a -- cat",
      options: (path) => ({ env: { DEADBOLT_ACTION_GRANTS: path } }),
    };
  },
  async "hook events"(box) {
    await addAgent(box, "a", "--tools Read");
    const fields = { tool_name: "WebFetch", tool_input: { url: "https://h.test/" }, agent_id: "sub" };
    return {
      sample: JSON.stringify(shellEvent("claude-code", "/srv", "ls", fields)),
      read: (path) => parseEvent("claude-code", textOf(path)),
      args: () => "gate hook --host claude-code --agent a --wait 0",
      options: (path) => ({ input: Deno.readFileSync(path) }),
      // The agent does not hold the tool, and a host runs it on any other code.
      onlyExit: 2,
    };
  },
};

for (const [name, stage] of Object.entries(INPUTS)) {
  drill(`spoilt ${name} are taken whole or refused with a reason`, async (dice) => {
    await using box = await faultBox();
    const { sample, read, args, options, finish, onlyExit } = await stage(box);
    const sampleFor = (round) => typeof sample === "string" ? sample : sample(round);
    await read(box.file("input.pk8", sampleFor("good")));
    const counts = {};
    for (let round = 0; round < sized(100, 3000); round++) {
      const bytes = mutate(dice, sampleFor(round));
      // The name is that of a key, which alone among these files needs one.
      const path = box.file("input.pk8", bytes);
      const isTaken = await takes(bytes, () => read(path));
      count(counts, isTaken ? "taken" : "refused");
      if (round % 100 > 0) continue;
      const { code, stdout, stderr } = await box.run(args(path), options?.(path));
      assert.doesNotMatch(stdout + stderr, CRASH);
      assert.ok(isTaken || (code !== 0 && stderr !== ""), `the executable took ${bytes}`);
      if (onlyExit !== undefined) assert.equal(code, onlyExit);
    }
    await finish?.();
    return counts;
  });
}
