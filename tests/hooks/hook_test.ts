import assert from "node:assert/strict";
import { eventually } from "../sandbox.ts";
import { freshStoreUrl } from "../test_store.ts";
import { assertBlocked, hookBox, SHAPES, shellEvent } from "./hook_box.ts";

const NO_RM = { id: "no-rm", deny: "args.command.startsWith('rm')", reason: "Move it to the bin instead" };
const ASK = { tools: ["*"], rules: [{ id: "ask", review: "true" }] };

for (const [host, { noOpinion }] of Object.entries(SHAPES)) {
  Deno.test(`the ${host} hook has no opinion of an allowed call, and blocks a denied one with its reason`, async () => {
    await using box = await hookBox({ tools: ["*"], rules: [NO_RM] });
    assert.deepEqual(await box.hook("ls", {}, { host }), { code: 0, stdout: noOpinion, stderr: "" });
    assertBlocked(await box.hook("rm secret-name", {}, { host }), /rule no-rm\): Move it to the bin instead\. Do not/);
    const decisions = box.records("decision").map(({ agent_id, outcome }) => [agent_id, outcome]);
    assert.deepEqual(decisions, [["a/s1", "allow"], ["a/s1", "deny"]]);
    assert.deepEqual(box.filesHolding("secret-name"), []);
  });
}

Deno.test("the event after a call records its outcome", async () => {
  await using box = await hookBox();
  const cases = [
    ["claude-code", { hook_event_name: "PostToolUse", tool_response: { stdout: "" } }, "ok"],
    ["claude-code", { hook_event_name: "PostToolUseFailure", error: "Exit code 1", is_interrupt: false }, "error"],
    ["claude-code", { hook_event_name: "PostToolUseFailure", error: "", is_interrupt: true }, "cancelled"],
    ["codex", { hook_event_name: "PostToolUse", tool_response: "" }, "ok"],
    ["gemini", { hook_event_name: "AfterTool", tool_response: { error: { message: "no" } } }, "error"],
  ];
  await Promise.all(cases.map(async ([host, after], at) => {
    await box.allowed(`job ${at}`, { session_id: `s${at}` }, { host });
    await box.allowed(`job ${at}`, { session_id: `s${at}`, ...after }, { host });
  }));
  const outcomes = box.records("call_outcome").map(({ agent_id, result }) => [agent_id, result]).sort();
  assert.deepEqual(outcomes, cases.map(([, , outcome], at) => [`a/s${at}`, outcome]));
  // The hook may have been installed while the call ran.
  await box.allowed("never admitted", { hook_event_name: "PostToolUse" });
});

Deno.test("every failure exits 2, with nothing on stdout and its cause on stderr", async () => {
  await using box = await hookBox();
  const event = JSON.stringify(shellEvent("claude-code", box.dir, "ls"));
  const run = (input, flags = "--host claude-code --agent a", options = {}) =>
    box.run(`gate hook ${flags}`.trim(), { input, ...options });
  const failures = [
    [run(event, ""), /--host/],
    [run(event, "--host vim --agent a"), /expected one of claude-code/],
    [run(event, "--host codex --agent a --wiat 1s"), /--wiat/],
    [run(event, "--host codex --agent a --wait 2h"), /up to 1h/],
    [run(event, "--host codex --agent a --serve-sock ./x.sock"), /go together/],
    [run(event, `--host codex --agent ${"a".repeat(55)}`), /1 to 54/],
    [run(event, "--host gemini --agent a"), /check --host/],
    [run(""), /not JSON/],
    [run("[]"), /not a JSON object/],
    [run(new Uint8Array([0xff])), /not UTF-8/],
    [run(event.replace("{", '{"tool_name":"Read",')), /repeats a key/],
    [box.hook("ls", { session_id: undefined }), /'session_id'/],
    [box.hook("ls", { agent_id: 7 }), /'agent_id'/],
    [box.hook("ls", { tool_input: "ls" }), /'tool_input'/],
    [box.hook("ls", {}, { flags: "--postgres", env: { HEDDLE_STORE: undefined } }), /without HEDDLE_STORE/],
    [box.hook("ls", { cwd: "." }), /'cwd'/],
    [
      box.hook("ls", {}, { env: { HEDDLE_HOME: `${box.dir}/none`, HEDDLE_STORE: freshStoreUrl() } }),
      /there is no store/,
    ],
    [box.hook("ls", {}, { env: { DEADBOLT_DB: box.file("open.db", "text"), HEDDLE_STORE: "" } }), /open\.db/],
    [
      box.hook("ls", { hook_event_name: "PostToolUse" }, {
        env: { HEDDLE_HOME: "none", HEDDLE_STORE: freshStoreUrl() },
      }),
      /do not repeat it/,
    ],
    [box.run("hook --host codex --agent nobody", { input: event, as: "deadbolt" }), /no agent 'nobody'/],
  ];
  const results = await Promise.all(failures.map(([running]) => running));
  for (const [at, [, reason]] of failures.entries()) assertBlocked(results[at], reason);
  assert.throws(() => Deno.statSync(`${box.dir}/none`), Deno.errors.NotFound);
});

Deno.test("a hook whose event never ends blocks at its own deadline", async () => {
  await using box = await hookBox(null);
  const child = box.spawn("gate hook --host codex --agent a --wait 0".split(" "));
  const { code, stdout, stderr } = await child.output();
  await child.stdin.close();
  const [out, err] = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes));
  assertBlocked({ code, stdout: out, stderr: err }, /no answer after 10 s/);
});

Deno.test("an operator stops one subagent, one conversation or all, and no new one escapes", async () => {
  await using box = await hookBox();
  await Promise.all([{ agent_id: "x" }, { agent_id: "y" }, { session_id: "s2" }].map((ids) => box.allowed("ls", ids)));
  await box.gate("kill", "--agent", "a/s1/x");
  assertBlocked(await box.hook("ls", { agent_id: "x" }), /killed/);
  await box.allowed("ls", { agent_id: "y" });
  await box.gate("kill", "--agent", "a/s1");
  assertBlocked(await box.hook("ls", { agent_id: "new" }), /killed/);
  // An id with a slash must not pass for another conversation's subagent.
  await box.allowed("ls", { session_id: "s1/x" });
  await box.gate("pause", "--agent", "a");
  assertBlocked(await box.hook("ls", { session_id: "s3" }), /paused/);
  await box.gate("resume", "--agent", "a");
  await box.allowed("ls", { session_id: "s3" });
  await box.gate("kill", "--agent", "a");
  for (const session_id of ["s2", "s4"]) assertBlocked(await box.hook("ls", { session_id }), /killed.*Stop/);
});

Deno.test("conversations share their agent's limits and budget", async () => {
  const rules = [{ id: "pace", tools: ["Read"], limit: { calls: 1, per: "1h" } }, {
    id: "fee",
    tools: ["Bash"],
    cost: "2",
  }];
  await using box = await hookBox({ tools: ["*"], spend_cap: 3, rules });
  for (const [tool_name, code] of [["Read", /rate_limited/], ["Bash", /spend_cap/]]) {
    await box.allowed("ls", { tool_name });
    assertBlocked(await box.hook("ls", { tool_name, session_id: "s2", agent_id: "x" }), code);
  }
});

Deno.test("a conversation that began before its agent existed works once it does", async () => {
  await using box = await hookBox(null);
  await box.gate("ensure", "--agent", "other");
  assertBlocked(await box.hook("ls"), /no_lease/);
  assert.equal(box.records("decision")[0].code, "no_lease");
  await box.apply({ a: { tools: ["*"] } });
  await box.allowed("ls");
});

Deno.test("a subagent's calls keep its conversation and agent alive", async () => {
  await using box = await hookBox({ tools: ["*"], idle: "8h" });
  const expiries = async () => (await box.json("status")).agents.map(({ expires_at }) => expires_at);
  await box.allowed("ls", { agent_id: "x" });
  const before = await expiries();
  assert.equal(before.length, 3);
  await eventually(() => Date.now() / 1000 > Math.max(...before) - 8 * 3600 + 1);
  await box.allowed("ls", { agent_id: "x" });
  assert.deepEqual((await expiries()).map((expiry, at) => expiry > before[at]), [true, true, true]);
});

Deno.test("relative paths start at the event's directory, in a patch too", async () => {
  await using box = await hookBox(null);
  const inside = (path) => `within(${path}, '${box.dir}/repo')`;
  const rules = [
    { id: "file", tools: ["write_file"], require: inside("args.file_path") },
    { id: "patch", tools: ["apply_patch"], require: `args.file_paths.all(path, ${inside("path")})` },
  ];
  await box.apply({ a: { tools: ["*"], rules } });
  const cwd = `${box.dir}/repo`;
  const write = { tool_name: "write_file", tool_input: { file_path: "x" } };
  await box.allowed("", { ...write, cwd }, { host: "gemini" });
  assertBlocked(await box.hook("", write, { host: "gemini", cwd: "/" }), /rule file/);
  const patch = (to) => `*** Begin Patch\n*** Update File: x\n*** Move to: ${to}\n@@\n+.deadbolt\n*** End Patch`;
  await box.allowed(patch("y"), { tool_name: "apply_patch", cwd }, { host: "codex" });
  assertBlocked(await box.hook(patch("../y"), { tool_name: "apply_patch", cwd }, { host: "codex" }), /rule patch/);
});

Deno.test("a path that Gemini CLI would read another way is denied", async () => {
  await using box = await hookBox();
  const edit = (file_path) => ["", { tool_name: "replace", tool_input: { file_path } }, { host: "gemini" }];
  for (const name of ["here.txt", "@here.txt", "%2e%2e"]) box.file(name, "");
  await Promise.all(["here.txt", "./@here.txt", `${box.dir}/new.txt`].map((path) => box.allowed(...edit(path))));
  const denied = await Promise.all(["@here.txt", "%2e%2e", "settings.json"].map((path) => box.hook(...edit(path))));
  for (const result of denied) assertBlocked(result, /gate:guard:path.*give an absolute path/);
});

Deno.test("a fetch must keep to the agent's destinations", async () => {
  await using box = await hookBox({ tools: ["*"], dest: ["*.example.com"] });
  const fetch = (url) => ["", { tool_name: "WebFetch", tool_input: { url } }];
  const prompt = (prompt) => ["", { tool_name: "web_fetch", tool_input: { prompt } }, { host: "gemini" }];
  await box.allowed(...fetch("https://docs.example.com/a?b=https://other.test"));
  await box.allowed(...prompt("Sum up https://docs.example.com/a"));
  assertBlocked(await box.hook(...fetch("https://docs.example.com\t.other.test")), /gate:dest/);
  assertBlocked(await box.hook(...prompt("Compare https://a.example.com and https://other.test")), /gate:dest/);
});

Deno.test("a call that needs a person is held until they answer", async () => {
  await using box = await hookBox(ASK);
  const held = ["one", "two"].map((session_id) => box.hook("ls", { session_id }, { flags: "--wait 2m" }));
  const reviews = await box.pending(2);
  const idOf = (session) => reviews.find(({ agent_id }) => agent_id === `a/${session}`).id;
  await box.gate("approve", idOf("one"));
  await box.gate("deny", idOf("two"), "--reason", "not today");
  assert.deepEqual(await held[0], { code: 0, stdout: "", stderr: "" });
  assertBlocked(await held[1], /a person denied this call: not today/);
});

Deno.test("when the wait runs out the model learns how to go on, and cannot approve by itself", async () => {
  await using box = await hookBox(ASK);
  const first = await box.hook("ls");
  assertBlocked(first, /Approval is pending.*the exact same call again/);
  const [, command] = /`(heddle gate approve r-\w+)`/.exec(first.stderr);
  assertBlocked(await box.hook(command), /operator commands/);
  await box.ok(command.replace("heddle ", ""));
  await box.allowed("ls", { tool_use_id: "second try" });
  assertBlocked(await box.hook("ls"), /Approval is pending/);
});

Deno.test("a held call whose host has gone ends, and leaves the approval unused", async () => {
  await using box = await hookBox(ASK);
  box.file("event", shellEvent("codex", box.dir, "ls"));
  const args = ["-c", `${box.bin()} gate hook --host codex --agent a --wait 2m < event; true`];
  const shell = new Deno.Command("sh", { args, cwd: box.dir, clearEnv: true, env: box.env, stderr: "piped" }).spawn();
  const [{ id }] = await box.pending(1);
  shell.kill("SIGKILL");
  assert.match(new TextDecoder().decode((await shell.output()).stderr), /the host has gone/);
  await box.gate("approve", id);
  await box.allowed("ls", {}, { host: "codex" });
});

Deno.test("the guard's denials are in evidence, whatever the policy grants", async () => {
  await using box = await hookBox();
  const env = { SHUTTLE_KEY_DIR: `${box.dir}/signing` };
  const calls = {
    state: "cat ~/.deadbolt/x",
    keys: "ls signing",
    settings: "rm -r .claude",
    verb: "heddle gate resume",
  };
  for (const command of Object.values(calls)) assertBlocked(await box.hook(command, {}, { env }), /gate:guard/);
  await box.allowed("heddle gate status --json", {}, { env });
  assert.deepEqual(
    box.records("decision").map(({ rule }) => rule),
    [...Object.keys(calls).map((found) => `gate:guard:${found}`), undefined],
  );
  await box.ok("audit");
});

Deno.test("rules can use bytes in the built program, which gives them no Buffer", async () => {
  const bytes = "bytes(args.command)";
  const require = `${bytes}.json().a == 'é' && ${bytes}.size() == 10 && ${bytes}.string() == args.command && ` +
    `${bytes}.hex().startsWith('7b22') && ${bytes}.base64().startsWith('eyJh')`;
  await using box = await hookBox({ tools: ["*"], rules: [{ id: "bytes", require }] });
  await box.allowed('{"a":"é"}');
  assertBlocked(await box.hook('{"a":"ü"}'), /rule bytes/);
});
