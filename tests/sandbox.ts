// What black-box tests share: a private home, and the executable that HEDDLE_BIN names.
import assert from "node:assert/strict";
import { freshStoreUrl } from "./test_store.ts";

export const ROOT = Deno.realPathSync(`${import.meta.dirname}/..`);
export const HEDDLE_BIN = Deno.realPathSync(Deno.env.get("HEDDLE_BIN") ?? `${ROOT}/dist/heddle`);

// A fresh HOME would give each test a cold code cache.
const DENO_DIR = Deno.env.get("DENO_DIR") ?? `${Deno.env.get("HOME")}/.cache/deno`;

// Windows opens no socket without SystemRoot, and runs only what ends in .exe.
const SYSTEM_ENV = Deno.build.os === "windows" ? { SystemRoot: Deno.env.get("SystemRoot") } : {};
const EXE = Deno.build.os === "windows" ? ".exe" : "";

// The usual place on macOS has so long a name that a socket in it would not fit.
const TEMP_DIR = Deno.build.os === "darwin" ? "/tmp" : undefined;

/** A temporary home and working directory. Use with `await using`, which also ends what `spawn` started. */
export function sandbox(extraEnv = {}) {
  const dir = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "heddle-test-", dir: TEMP_DIR }));
  const env = {
    PATH: Deno.env.get("PATH"),
    HOME: dir,
    DENO_DIR,
    ...SYSTEM_ENV,
    HEDDLE_STORE: freshStoreUrl(),
    ...extraEnv,
  };
  if (env.HEDDLE_STORE === undefined) delete env.HEDDLE_STORE;
  const children = [];

  /** The executable under one of its three names. */
  function bin(program = "heddle") {
    const name = program + EXE;
    const path = `${dir}/bin/${name}`;
    Deno.mkdirSync(`${dir}/bin`, { recursive: true });
    if (![...Deno.readDirSync(`${dir}/bin`)].some((entry) => entry.name === name)) Deno.symlinkSync(HEDDLE_BIN, path);
    return path;
  }

  /**
   * Starts the executable with piped streams. Options: `as` (its name), `env`, `under` (a command to run it with), and
   * those of Deno.Command.
   */
  function spawn(args, { as, env: more, under = [], ...options } = {}) {
    const [program, ...words] = [...under, bin(as), ...args];
    const child = new Deno.Command(program, {
      args: words,
      cwd: dir,
      clearEnv: true,
      env: Object.fromEntries(Object.entries({ ...env, ...more }).filter(([, value]) => value !== undefined)),
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
      ...options,
    }).spawn();
    children.push(child);
    return child;
  }

  /** Runs to the end. `args` is an array, or a string split on spaces. Options: `input`, and those of `spawn`. */
  async function run(args, { input = "", ...options } = {}) {
    const child = spawn(typeof args === "string" ? args.split(" ") : args, options);
    const fed = new Blob([input]).stream().pipeTo(child.stdin).catch(() => {});
    const { code, stdout, stderr } = await child.output();
    await fed;
    return { code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
  }

  /** Runs, asserts exit 0, and gives stdout. */
  async function ok(args, options) {
    const { code, stdout, stderr } = await run(args, options);
    assert.equal(code, 0, `${args}: exit ${code}\n${stdout}${stderr}`);
    return stdout;
  }

  /** Writes a file in the sandbox, as JSON unless it is text or bytes, and gives its path. */
  function file(name, content) {
    const bytes = content instanceof Uint8Array
      ? content
      : new TextEncoder().encode(typeof content === "string" ? content : JSON.stringify(content));
    Deno.writeFileSync(`${dir}/${name}`, bytes);
    return `${dir}/${name}`;
  }

  async function dispose() {
    for (const child of children) {
      killIfRunning(child);
      await child.status;
    }
    Deno.removeSync(dir, { recursive: true });
  }

  return { dir, env, bin, spawn, run, ok, file, [Symbol.asyncDispose]: dispose };
}

/** Polls until `probe` gives something truthy, and gives that. */
export async function eventually(probe, timeoutMs = 20_000) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const found = await probe();
    if (found) return found;
    assert.ok(performance.now() < deadline, `still false after ${timeoutMs} ms: ${probe}`);
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}

/** Sends SIGKILL to a child, which may have ended by itself at any moment. */
export function killIfRunning(child) {
  try {
    child.kill("SIGKILL");
  } catch {
    // It has ended already.
  }
}
