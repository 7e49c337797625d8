// What differs between hosts: their files, and their events. tests/ci/hosts_test.ts runs the real programs.
import assert from "node:assert/strict";
import { callIdFor } from "../../gate/admit/admit.ts";
import { assertBlocked, hookBox } from "./hook_box.ts";

const RULES = [
  { id: "inside", tools: ["Write"], require: "within(args.file_path, cwd)" },
  { id: "no-rm", tools: ["Bash"], deny: "args.command.startsWith('rm')" },
];

function filesUnder(dir) {
  return [...Deno.readDirSync(dir)].flatMap(({ name, isDirectory }) =>
    isDirectory ? filesUnder(`${dir}/${name}`) : `${dir}/${name}`
  );
}

/** Sends an event as Cursor does: after a byte order mark, with no `cwd`. */
function fromCursor(box, host, tool_name, tool_input) {
  const event = {
    hook_event_name: "preToolUse",
    cursor_version: "3.18.0",
    conversation_id: "c1",
    workspace_roots: [`${box.dir}/project`],
    cwd: "",
    tool_use_id: "t1",
    tool_name,
    tool_input,
  };
  return box.run(`gate hook --host ${host} --agent a --wait 0`, { input: `\ufeff${JSON.stringify(event)}` });
}

for (const host of ["cursor", "claude-code"]) {
  Deno.test(`Cursor's calls meet Claude Code's rules through the hook of ${host}`, async () => {
    await using box = await hookBox({ tools: ["*"], rules: RULES });
    const [allowed, ...denied] = await Promise.all([
      fromCursor(box, host, "Shell", { command: "ls" }),
      fromCursor(box, host, "Shell", { command: "rm x" }),
      fromCursor(box, host, "Delete", { file_path: `${box.dir}/x` }),
    ]);
    assert.deepEqual(allowed, { code: 0, stdout: '{"permission":"allow"}\n', stderr: "" });
    for (const [at, { code, stdout }] of denied.entries()) {
      assert.deepEqual([code, JSON.parse(stdout).permission], [2, "deny"]);
      assert.match(JSON.parse(stdout).agent_message, [/rule no-rm/, /rule inside/][at]);
    }
  });
}

Deno.test("Claude Code's hook leaves Cursor's calls to Cursor's own hook only if that is for the same agent", async () => {
  await using box = await hookBox(null);
  await box.apply({ a: { tools: ["*"], rules: RULES }, b: { idle: "none" } });
  await box.ok("gate hook install --host cursor --agent b");
  assert.equal((await fromCursor(box, "claude-code", "Shell", { command: "rm x" })).code, 2);
  await box.ok("gate hook install --host cursor --agent a");
  assert.equal((await fromCursor(box, "claude-code", "Shell", { command: "rm x" })).code, 0);
  const { version, hooks } = JSON.parse(Deno.readTextFileSync(`${box.dir}/.cursor/hooks.json`));
  assert.deepEqual([version, hooks.preToolUse.map(({ failClosed }) => failClosed)], [1, [true]]);
});

Deno.test("a file_path that the model adds does not hide the path that the host opens", async () => {
  await using box = await hookBox({ tools: ["*"], rules: RULES });
  for (const [host, tool_name, key] of [["copilot", "Write", "path"], ["opencode", "write", "filePath"]]) {
    const fields = { tool_name, tool_input: { [key]: "/elsewhere/x", file_path: "x" } };
    const input = JSON.stringify({ hook_event_name: "PreToolUse", session_id: "s", cwd: box.dir, ...fields });
    assert.match((await box.run(`gate hook --host ${host} --agent a`, { input })).stderr, /rule inside/);
  }
});

Deno.test("uninstall deletes every file that install made for Heddle alone", async () => {
  await using box = await hookBox();
  await Promise.all(["copilot", "opencode", "gemini"].map(async (host) => {
    const home = `${box.dir}/${host}`;
    const options = { cwd: `${home}/project`, env: { HOME: home, DEADBOLT_DB: `${box.dir}/.deadbolt/deadbolt.db` } };
    Deno.mkdirSync(options.cwd, { recursive: true });
    options.env.DEADBOLT_EVENTS = `${box.dir}/.deadbolt/deadbolt-events.jsonl`;
    for (const where of ["", " --project"]) await box.ok(`gate hook install --host ${host} --agent a${where}`, options);
    assert.match(await box.ok(`gate hook install --host ${host} --agent a`, options), /^already installed/);
    for (const where of ["", " --project"]) await box.ok(`gate hook uninstall --host ${host}${where}`, options);
    assert.deepEqual(filesUnder(home).filter((path) => !path.endsWith(".gemini/settings.json")), []);
  }));
  assert.deepEqual([...Deno.readDirSync(`${box.dir}/gemini/.gemini/extensions`)], []);
});

Deno.test("the guard covers the files that hold each host's hook", async () => {
  await using box = await hookBox();
  const files = [
    ".gemini/extensions/heddle/hooks/hooks.json",
    ".copilot/hooks/heddle.json",
    ".github/copilot/settings.json",
    ".config/opencode/plugins/heddle.js",
    ".cursor/hooks.json",
  ];
  const write = (file_path) => ["", { tool_name: "Write", tool_input: { file_path } }];
  for (const result of await Promise.all(files.map((file) => box.hook(...write(file))))) {
    assertBlocked(result, /gate:guard:settings/);
  }
  await box.allowed(...write(".github/workflows/ci.yml"));
});

Deno.test("the id of a call that its host does not name confirms no guess at its arguments", async () => {
  const ids = await Promise.all([0, 1].map(async () => {
    await using box = await hookBox();
    await box.allowed("login 1234", {}, { host: "gemini" });
    return box.records("decision")[0].call_id;
  }));
  const guess = callIdFor("a/s1", JSON.stringify(["run_shell_command", { command: "login 1234" }]));
  assert.equal(new Set([...ids, guess]).size, 3);
});

Deno.test("an address in any argument that a host fetches is a destination", async () => {
  await using box = await hookBox({ tools: ["*"], dest: ["example.com"] });
  const url = "https://other.test/";
  assertBlocked(await box.hook("", { tool_name: "Monitor", tool_input: { ws: { url } } }), /gate:dest/);
  assertBlocked(await box.hook("", { tool_name: "web_fetch", tool_input: { url } }, { host: "gemini" }), /gate:dest/);
  await box.allowed("", { tool_name: "Monitor", tool_input: { ws: { url: "wss://example.com/feed" } } });
});
