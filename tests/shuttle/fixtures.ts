// What the workflow tests share: a few definitions, the engine in a sandbox, and ways to tamper with its log.
import assert from "node:assert/strict";
import { openShuttle } from "../../app/open_shuttle.ts";
import { defineWorkflow } from "../../shuttle/definition/define_workflow.ts";
import { hasOpenLog } from "../../shuttle/log/file/closed_log.ts";
import { advanceRun, startRun } from "../../shuttle/runs/move_run.ts";
import { sandbox } from "../sandbox.ts";
import { freshStoreUrl } from "../test_store.ts";
import { forgetShared, rewriteShared, sharedText } from "./shared_log.ts";

export const TICKET = {
  name: "ticket",
  initial: "open",
  terminal: ["done"],
  transitions: [
    { step: "claim", from: "open", to: "claimed" },
    { step: "note", from: "claimed", to: "claimed" },
    { step: "finish", from: "claimed", to: "done" },
  ],
};

export const CHECKED = {
  name: "checked",
  initial: "open",
  terminal: ["passed", "dropped"],
  transitions: [
    { step: "check", from: "open", to: "passed", seed: { title: "Check it", labels: ["qa", "ü"] }, on_abandon: "drop" },
    { step: "drop", from: "open", to: "dropped" },
  ],
};

/**
 * A sandbox with these workflows defined. The engine in this process sets the scene; `run` and `ok` are the CLI. When
 * tests run on PostgreSQL, so does its log.
 */
export const workflowBox = (...definitions) => openBox(definitions, { isOnFile: false });

/** The same, for a test of the file itself, or of what only a host's own log can hold. */
export const fileLogBox = (...definitions) => openBox(definitions, { isOnFile: true });

/** Declares a test that means nothing on a shared log, such as one that parts the log from its gate. */
export const fileLogTest = (name, body) => Deno.test({ name, ignore: freshStoreUrl() !== undefined }, body);

async function openBox(definitions, { isOnFile }) {
  const box = sandbox(isOnFile ? { HEDDLE_STORE: undefined } : {});
  const stateDir = `${box.dir}/.local/state/shuttle`;
  const keyDir = `${box.dir}/.config/shuttle/keys`;
  const logPath = `${stateDir}/runs.jsonl`;
  const engines = [];
  const open = (options = {}) => {
    engines.push(openShuttle({ env: (name) => box.env[name], ...options }));
    return engines.at(-1);
  };
  const shuttle = open();
  // Its tables must be there for a test that begins by appending.
  if (box.env.HEDDLE_STORE) await shuttle.log.locked(() => {});
  for (const value of definitions) await defineWorkflow(shuttle, { value });

  const sharedUrl = () => hasOpenLog(stateDir) ? undefined : box.env.HEDDLE_STORE;
  const text = () => sharedUrl() ? sharedText(sharedUrl()) : Deno.readTextFileSync(logPath);
  const lines = () => text().split("\n").filter(Boolean);
  return {
    ...box,
    ...{ stateDir, keyDir, logPath, open, shuttle, text, lines },
    records: () => lines().map((line) => JSON.parse(line)),
    /** Starts a run and takes some steps, all as alice. */
    async play(workflow, run, ...steps) {
      await startRun(shuttle, { workflow, run, agent: "alice" });
      for (const step of steps) await advanceRun(shuttle, { run, step, agent: "alice" });
    },
    /** Writes the log again, as `change` leaves or returns its lines. */
    rewrite(change) {
      const all = lines();
      const changed = change(all);
      const written = `${(changed ?? all).join("\n")}\n`;
      if (sharedUrl()) rewriteShared(sharedUrl(), written);
      else Deno.writeTextFileSync(logPath, written);
    },
    /** Appends as another program would: records, or raw text. */
    append(...items) {
      Deno.mkdirSync(stateDir, { recursive: true });
      const raw = items.map((item) => typeof item === "string" ? item : `${JSON.stringify(item)}\n`);
      if (sharedUrl()) return rewriteShared(sharedUrl(), text() + raw.join(""));
      Deno.writeTextFileSync(logPath, raw.join(""), { append: true });
    },
    forgetIndex() {
      if (sharedUrl()) return forgetShared(sharedUrl());
      for (const { name } of [...Deno.readDirSync(stateDir)]) {
        if (name.startsWith("runs.index")) Deno.removeSync(`${stateDir}/${name}`);
      }
    },
    /** Asserts that the CLI refuses with exit 2, says why, and leaves the log as it was. */
    async refuses(args, why, options) {
      const before = text();
      const { code, stdout, stderr } = await box.run(args, options);
      assert.deepEqual({ code, stdout }, { code: 2, stdout: "" }, stderr);
      assert.match(stderr, why);
      assert.equal(text(), before);
    },
    /** Puts the stand-in for `sd` in place, and gives the means to drive it. */
    standInSd() {
      const store = `${box.dir}/seeds.json`;
      const script = `${import.meta.dirname}/stand_in_sd.ts`;
      const launcher = `#!/bin/sh\nexec '${Deno.execPath()}' run -A --no-config '${script}' '${store}' "$@"\n`;
      box.env.SHUTTLE_SD = box.file("sd", launcher);
      Deno.chmodSync(box.env.SHUTTLE_SD, 0o755);
      const read = () => JSON.parse(Deno.readTextFileSync(store));
      const change = (edit) => {
        const state = read();
        edit(state);
        box.file("seeds.json", state);
      };
      box.file("seeds.json", { seeds: {}, calls: [], faults: {} });
      const seedOf = (state, run) =>
        Object.values(state.seeds).findLast((seed) => seed.workflow_run.endsWith(`:${run}`));
      const close = (run, outcome) =>
        change((state) =>
          Object.assign(seedOf(state, run), { status: "closed", outcome, closed_at: "2026-10-01T04:00:00Z" })
        );
      return { read, change, close, seedOf: (run) => seedOf(read(), run) };
    },
    async [Symbol.asyncDispose]() {
      for (const engine of engines) engine[Symbol.dispose]();
      await box[Symbol.asyncDispose]();
    },
  };
}

/** Records as shuttle 0.3 writes them, without seals. */
export const unsealed = {
  define: (definition) => ({ ...definition, type: "define", at: "2026-08-01T00:00:00Z" }),
  start: (run, more) => {
    return {
      type: "start",
      run,
      definition: "ticket",
      state: "open",
      agent: "old",
      at: "2026-08-02T00:00:00Z",
      ...more,
    };
  },
  step: (run, step, from, to) => {
    const at = "2026-08-03T00:00:00Z";
    return { type: "transition", run, definition: "ticket", window: "2026-08", step, from, to, agent: "old", at };
  },
};
