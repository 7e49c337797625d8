// A real sidecar that this process's environment points at, on modules that both Node and Deno have.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

/** Runs `test` against a new gate whose agent `a` has this policy. */
export async function withGate(agent, test) {
  const dir = mkdtempSync(`${tmpdir()}/heddle-client-`);
  for (const name of Object.keys(process.env)) if (/^(DEADBOLT_|HEDDLE_(?!BIN))/.test(name)) delete process.env[name];
  Object.assign(process.env, { HEDDLE_HOME: dir, DEADBOLT_TOKEN: "opérateur" });
  const env = { ...process.env };
  const cli = async (...args) => (await promisify(execFile)(env.HEDDLE_BIN, ["gate", ...args], { env })).stdout;
  const json = async (...args) => JSON.parse(await cli(...args, "--json"));
  const file = (name, value) => (writeFileSync(`${dir}/${name}`, JSON.stringify(value)), `${dir}/${name}`);
  let child;

  async function start(...args) {
    child = spawn(env.HEDDLE_BIN, ["gate", "serve", ...args], { env, stdio: ["ignore", "pipe", "inherit"] });
    const [line] = await Promise.race([once(child.stdout, "data"), once(child, "exit")]);
    return /serve (.+)\n/.exec(line)[1];
  }

  async function stop() {
    if (child?.exitCode === null && child.kill()) await once(child, "close");
  }

  try {
    await cli("apply", file("policy.json", { agents: { a: { idle: "none", ...agent } } }));
    await start();
    await test({
      ...{ dir, cli, json, file, start, stop },
      held: () => eventually(async () => (await json("pending"))[0]),
      /** Waits until these are the outcomes of all calls so far. */
      outcomes: (...expected) =>
        eventually(async () => (await json("calls")).map(({ outcome }) => outcome).join() === expected.join()),
    });
  } finally {
    await stop();
    rmSync(dir, { recursive: true });
  }
}

/** Polls until `probe` gives something truthy, and gives that. */
export async function eventually(probe) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await sleep(20)) {
    const found = await probe();
    if (found) return found;
  }
  assert.fail(`still false: ${probe}`);
}
