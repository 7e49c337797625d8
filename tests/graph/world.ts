// A host for graph tests: a private home that exports to one back end. It always names that, so no default is reached.
import assert from "node:assert/strict";
import { openShuttle } from "../../app/open_shuttle.ts";
import { toTurtle } from "../../quipu/rdf.ts";
import { IDENTITY_GRAPH } from "../../quipu/windows.ts";
import { defineWorkflow } from "../../shuttle/definition/define_workflow.ts";
import { openTarget } from "../../shuttle/graph/destination.ts";
import { readKeysFile } from "../../shuttle/graph/register_keys.ts";
import { initKey } from "../../shuttle/keys/manage_keys.ts";
import { signingKey } from "../../shuttle/keys/signing_key.ts";
import { encodeLine } from "../../shuttle/model/encode_line.ts";
import { signUpstream } from "../../shuttle/model/seal_record.ts";
import { advanceRun, cancelRun, startRun } from "../../shuttle/runs/move_run.ts";
import { sandbox } from "../sandbox.ts";

export const WINDOW = "https://camayoc.local/window/shuttle/runs/";
export const OPEN_DATASET = "urn:shuttle:dataset:open";

export const TRIAGE = {
  name: "triage",
  initial: "open",
  terminal: ["done", "dropped"],
  transitions: [
    { step: "claim", from: "open", to: "claimed" },
    { step: "note", from: "claimed", to: "claimed" },
    { step: "release", from: "claimed", to: "open" },
    { step: "finish", from: "claimed", to: "done" },
    { step: "drop", from: "open", to: "dropped" },
  ],
};

/** Posts to a test's own server, and gives the reply of a call that must succeed. */
export async function post(server, path, body) {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${server.token ?? ""}` };
  const response = await fetch(server.url + path, { method: "POST", headers, body: JSON.stringify(body) });
  const text = await response.text();
  assert.ok(response.ok && !text.includes('"conforms":false'), `${path}: ${response.status} ${text}`);
  return JSON.parse(text);
}

/**
 * Makes a host with `triage` defined; use with `await using`. With no `server` its graph is embedded, and that of
 * `beside` if that is given. Setting up goes through the library, which is quicker than the command line.
 */
export async function host(server, { beside, bare } = {}) {
  const box = sandbox({
    HEDDLE_STORE: undefined,
    QUIPU_SERVER: server?.url ?? "embedded",
    HEDDLE_QUIPU_BACKOFF_MS: "1",
  });
  box.env.HEDDLE_HOME = box.dir;
  const env = (name) => box.env[name];
  const shuttle = openShuttle({ env });
  const stateDir = `${box.dir}/shuttle`;
  const logPath = `${stateDir}/runs.jsonl`;
  const define = (value, at = "2026-08-01T00:00:00Z") => defineWorkflow(shuttle, { value }, { at });
  Deno.mkdirSync(stateDir);
  if (!bare) await define(TRIAGE);
  if (beside && !server) Deno.symlinkSync(`${beside.stateDir}/graph`, `${stateDir}/graph`);

  /** Takes steps, given as words such as `claim` or `finish:bob`. */
  async function advance(run, steps, { at = "2026-08-03T10:00:00Z", data } = {}) {
    for (const [step, agent = "alice"] of steps.split(" ").filter(Boolean).map((word) => word.split(":"))) {
      if (step === "cancel") await cancelRun(shuttle, { run, agent, at, reason: "not needed" });
      else await advanceRun(shuttle, { run, step, agent, at, data });
    }
  }

  return {
    ...box,
    shuttle,
    stateDir,
    define,
    advance,
    /** Starts a run and takes steps. */
    async play(run, steps = "", { at = "2026-08-03T10:00:00Z", workflow = "triage", agent = "alice", data } = {}) {
      await startRun(shuttle, { run, workflow, agent, at });
      await advance(run, steps, { at, data });
    },
    /** Appends a run as shuttle 0.3 writes it: no seals, an unsigned start, and no check of names or steps. */
    async playUpstream(run, moves, at = "2026-08-03T10:00:00Z") {
      const base = { run, definition: "triage", agent: "alice", at };
      const key = await signingKey(shuttle, "alice");
      const records = moves.map(([step, from, to]) => ({
        ...base,
        type: "transition",
        window: "2026-08",
        step,
        from,
        to,
      }));
      for (const record of records) await signUpstream(record, key, "urn:shuttle:");
      const lines = [{ ...base, type: "start", state: "open" }, ...records].map((record) => `${encodeLine(record)}\n`);
      Deno.writeTextFileSync(logPath, lines.join(""), { append: true });
    },
    editLog: (edit) => Deno.writeTextFileSync(logPath, edit(Deno.readTextFileSync(logPath))),
    target: () => openTarget({ stateDir, env, create: true }),
    /** Does the operator's part: registers what `keys init` or `keys rotate` printed. */
    async registerText(text) {
      if (!server) return void await box.ok(["keys", "register", box.file("keys.ttl", text)]);
      await post(server, "/graph/create", { graph: IDENTITY_GRAPH });
      await post(server, "/knot", { graph: IDENTITY_GRAPH, turtle: text.slice(text.indexOf("@prefix")) });
    },
    async register(...agents) {
      const keys = [];
      for (const agent of agents) keys.push(await initKey(shuttle, agent));
      const { nodes } = readKeysFile({ text: JSON.stringify({ version: 1, keys }), name: "keys" }, "urn:shuttle:");
      await this.registerText(toTurtle(nodes));
    },
    /** Freezes a window, and restarts a real server, which may not read the archive until then. */
    async freeze(args) {
      const stdout = await box.ok(`freeze-window ${args}`);
      await server?.restart?.();
      return stdout;
    },
    /** The rows of a query, each as its values joined by spaces. */
    async rows(...args) {
      const { variables, rows } = JSON.parse(await box.ok(["query", "--json", ...args]));
      return rows.map((row) => variables.flatMap((name) => row[name] ?? []).join(" ").replaceAll("urn:shuttle:", ""));
    },
    /** Runs, asserts the exit code, and gives stdout and stderr together. */
    async exits(expected, args, options) {
      const { code, stdout, stderr } = await box.run(args, options);
      assert.equal(code, expected, `${args}: exit ${code}\n${stdout}${stderr}`);
      return stdout + stderr;
    },
    async [Symbol.asyncDispose]() {
      shuttle[Symbol.dispose]();
      await box[Symbol.asyncDispose]();
    },
  };
}
