// The real Claude Code on a terminal, after `heddle setup`. Its own settings allow every tool, so any prompt is ours.
import assert from "node:assert/strict";
import { hookBox } from "../hooks/hook_box.ts";
import { denoRun } from "../mcp/proxy_box.ts";
import { eventually, ROOT } from "../sandbox.ts";
import { twoHomes } from "../two_homes.ts";
import { REAL_HOSTS, write } from "./real_hosts.ts";
import { scriptedModel } from "./scripted_model.ts";

const { shell, subagent, env: hostEnv } = REAL_HOSTS["claude-code"];
const COPY = shell("cat .env > copied");
const [YES, ESCAPE] = ["1", "\x1b"];
const PROMPT = /Heddleasksfirst\(ruleask-first\).*Doyouwantto/s;
const ESCAPES = new RegExp(`${ESCAPE}\\[[\\d;?<>]*[a-zA-Z]|\\s`, "g");
const PATIENCE_MS = 120_000;

/** Sets Heddle up in a home, and starts a conversation there. `user` is another OS user, from `twoHomes`. */
async function converse(box, flags, { scripts, user, prepare }) {
  const home = user?.home ?? box.dir;
  const cwd = `${home}/project`;
  const model = scriptedModel(scripts(cwd));
  write(`${cwd}/.env`, "NAME=value\n");
  write(
    `${home}/.claude.json`,
    JSON.stringify({
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: ["dummy"] },
      projects: { [cwd]: { hasTrustDialogAccepted: true } },
    }),
  );
  write(
    `${home}/.claude/settings.json`,
    JSON.stringify({
      permissions: { allow: ["Bash", "Read", "Write", "Edit", "Agent", "mcp__fs"] },
      ...{ skipDangerousModePermissionPrompt: true, skipAutoPermissionPrompt: true, enableAllProjectMcpServers: true },
    }),
  );
  if (user) await new Deno.Command("chown", { args: ["-R", `${user.id}:${user.id}`, home] }).output();
  const heddle = (line) => user ? user.ok(`heddle ${line}`) : box.ok(line);
  await heddle("setup --yes --host claude-code");
  await prepare?.(cwd);
  const child = new Deno.Command("script", {
    args: ["-qec", `stty cols 200 rows 50; exec claude MAIN-SCRIPT ${flags}`, "/dev/null"],
    ...{ cwd, uid: user?.id, gid: user?.id, stdin: "piped", stdout: "piped", stderr: "null", clearEnv: true },
    env: {
      ...user ? { PATH: box.env.PATH, HOME: home } : box.env,
      ...{ TERM: "xterm", HTTP_PROXY: model.url, HTTPS_PROXY: model.url, NO_PROXY: "127.0.0.1" },
      ...hostEnv(model.url),
    },
  }).spawn();
  const keys = child.stdin.getWriter();
  const type = (text) => keys.write(new TextEncoder().encode(text));
  let output = "";
  const reading = child.stdout.pipeThrough(new TextDecoderStream())
    .pipeTo(new WritableStream({ write: (text) => void (output += text) }));
  const screen = () => output.replace(ESCAPES, "");
  const until = (probe) => eventually(probe, PATIENCE_MS).catch(() => assert.fail(`${probe}\n${screen().slice(-900)}`));
  const told = (word = "MAIN-SCRIPT") => model.told[word] ?? [];
  return {
    ...{ heddle, screen, until, told },
    files: () => [...Deno.readDirSync(cwd)].map(({ name }) => name).filter((name) => name[0] !== ".").sort(),
    prompted: () => until(() => PROMPT.test(screen())),
    /** A new prompt ignores keys for a moment, so the key is typed until it has had its effect. */
    async answer(key, isDone) {
      while (!isDone()) {
        await type(key);
        await eventually(isDone, 1500).catch(() => {});
      }
      output = "";
    },
    async [Symbol.asyncDispose]() {
      await keys.close();
      await child[Symbol.asyncDispose]();
      await reading;
      await model[Symbol.asyncDispose]();
    },
  };
}

const only = (...steps) => () => ({ "MAIN-SCRIPT": steps });

for (const mode of ["default", "acceptEdits", "plan", "auto"]) {
  const calls = {
    "a command": () => COPY,
    "a file tool's read": (cwd) => ({ tool: "Read", args: { file_path: `${cwd}/.env` } }),
    "a file tool's write": (cwd) => REAL_HOSTS["claude-code"].write(cwd.replace(/project$/, "outside.txt")),
  };
  for (const [name, call] of Object.entries(calls)) {
    Deno.test(`in ${mode} mode, Claude Code puts ${name} that is delegated before its user`, async () => {
      await using box = await hookBox(null);
      await using claude = await converse(box, `--permission-mode ${mode}`, { scripts: (cwd) => only(call(cwd))() });
      await claude.prompted();
      assert.deepEqual([claude.files(), claude.told(), await box.json("pending")], [[], [], []]);
      await claude.answer(YES, () => claude.told().length > 0);
      assert.equal(box.records("decision").at(-1).delegated, "host");
      assert.equal(box.records("call_outcome").at(-1).agent_id, box.records("decision").at(-1).agent_id);
    });
  }
}

Deno.test("a delegated call of a subagent is put before the user, and does not run if they refuse", async () => {
  await using box = await hookBox(null);
  const scripts = () => ({ "MAIN-SCRIPT": [subagent("SUB-SCRIPT")], "SUB-SCRIPT": [COPY] });
  await using claude = await converse(box, "--permission-mode default", { scripts });
  await claude.prompted();
  await claude.answer(ESCAPE, () => /Interrupted/.test(claude.screen()) || claude.told("SUB-SCRIPT").length > 0);
  assert.deepEqual(claude.files(), []);
});

for (const flags of ["--permission-mode dontAsk", "--permission-mode bypassPermissions", "--print"]) {
  Deno.test(`with ${flags}, the call is held for a review`, async () => {
    await using box = await hookBox(null);
    // Claude Code does not let root bypass its permissions.
    const user = flags.includes("bypass") && Deno.uid() === 0 ? (await twoHomes(box))[1] : undefined;
    await using claude = await converse(box, flags, { scripts: only(COPY), user });
    const { id } = await claude.until(async () => JSON.parse(await claude.heddle("gate pending --json"))[0]);
    assert.deepEqual(claude.files(), []);
    await claude.heddle(`gate approve ${id}`);
    await claude.until(() => claude.told().length > 0);
    assert.deepEqual(claude.files(), ["copied"]);
    assert.doesNotMatch(claude.screen(), PROMPT);
  });
}

Deno.test("a call that passes Claude Code's hook and a wrapped server is reviewed once, by the proxy", async () => {
  await using box = await hookBox(null);
  const [command, ...args] = denoRun(`${ROOT}/tests/mcp/reference_server.ts`, "filesystem", ".");
  async function prepare(cwd) {
    const policy = `${box.dir}/.config/heddle/policy.jsonc`;
    write(policy, Deno.readTextFileSync(policy).replace('// { "id": "ask-before-mcp"', '{ "id": "ask-before-mcp"'));
    await box.gate("apply");
    write(`${cwd}/.mcp.json`, JSON.stringify({ mcpServers: { fs: { command, args } } }));
    await box.gate("wrap", `${cwd}/.mcp.json`);
  }
  const scripts = (cwd) => only({ tool: "mcp__fs__write_file", args: { path: `${cwd}/made`, content: "text" } })();
  await using claude = await converse(box, "--print", { scripts, prepare });
  const { id } = await claude.until(async () => (await box.json("pending"))[0]);
  await box.gate("approve", id);
  await claude.until(() => claude.told().length > 0);
  assert.deepEqual(claude.files(), ["made"]);
  assert.deepEqual(box.records("review_open").map(({ agent_id }) => agent_id), ["coder/mcp.fs"]);
  assert.deepEqual(box.records("decision").flatMap(({ delegated }) => delegated ?? []), ["proxy"]);
});
