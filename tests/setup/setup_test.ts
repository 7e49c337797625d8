import assert from "node:assert/strict";
import { HAS_TERMINAL, POLICY, setupBox } from "./setup_box.ts";

const CLAUDE = ".claude/settings.json";
const agentOfHook = (box) => /--agent (\S+)/.exec(box.read(CLAUDE))[1];

Deno.test("setup tries the hook of every host, and --undo gives back every byte", async () => {
  await using box = await setupBox({
    [CLAUDE]: '\uFEFF{\r\n\t"model":   "x" }',
    ".codex/config.toml": "",
    ".gemini/settings.json": '// mine\n{"hooks": {},}\n',
    ".copilot/": "",
    ".cursor/": "",
    "tools/opencode": "",
  });
  box.env.PATH += `:${box.dir}/tools`;
  Deno.chmodSync(`${box.dir}/${CLAUDE}`, 0o640);
  const before = box.snapshot();
  assert.equal((await box.ok("setup --yes")).match(/the hook allowed `ls` and stopped/g).length, 6);
  assert.deepEqual(box.records("decision").map(({ outcome }) => outcome), Array(6).fill(["allow", "deny"]).flat());
  assert.deepEqual([await box.json("pending"), box.records("call_outcome").length], [[], 6]);
  await box.ok("setup --undo --yes");
  assert.deepEqual(box.snapshot(), before);
  assert.match(await box.ok("log"), /allowed +Bash: ls/);
  assert.match(await box.ok("setup --undo"), /Nothing to undo/);
});

Deno.test("setup changes nothing on a dry run, or with nobody to ask", async () => {
  await using box = await setupBox({ ".claude/": "" });
  const before = box.snapshot();
  assert.match(
    await box.ok("setup --dry-run"),
    /create ~\/.config\/heddle\/policy.jsonc.*create ~\/.claude\/settings/s,
  );
  assert.match((await box.run("setup")).stderr, /add --yes/);
  assert.deepEqual(box.snapshot(), before);
  assert.throws(() => Deno.statSync(`${box.dir}/.deadbolt`), Deno.errors.NotFound);
});

Deno.test("setup goes on only when the person says yes", { ignore: !HAS_TERMINAL }, async () => {
  await using box = await setupBox({ ".claude/": "" });
  assert.match((await box.answer("setup", "")).stdout, /Nothing was changed/);
  assert.deepEqual(box.snapshot(), [["/.claude"]]);
  assert.match((await box.answer("setup", "y")).stdout, /the hook allowed/);
});

Deno.test("setup again keeps the user's policy and the hook's wait", async () => {
  await using box = await setupBox({ ".claude/": "" });
  await box.ok("setup --yes");
  box.file(POLICY, box.read(POLICY).replace('"calls": 600', '"calls": 60'));
  assert.match((await box.run("setup --yes")).stderr, /would change the policy in force.*rule pace: changed/s);
  await box.gate("apply");
  await box.ok("gate hook install --host claude-code --agent coder --wait 10m");
  const before = box.snapshot();
  await box.ok("setup");
  assert.deepEqual(box.snapshot(), before);
});

Deno.test("setup undoes no kill, and --fresh starts again under a new agent", async () => {
  await using box = await setupBox({ ".claude/": "" });
  await box.ok("setup --yes --agent dev");
  await box.gate("kill", "--agent", "dev");
  assert.match((await box.run("setup --yes")).stderr, /'dev' was killed.*--fresh.*halt/);
  assert.equal(agentOfHook(box), "dev");
  await box.ok("setup --yes --fresh");
  await box.ok("setup --yes");
  assert.equal(agentOfHook(box), "dev-2");
  await box.ok("setup --undo --yes");
  assert.deepEqual(box.snapshot(), [["/.claude"]]);
});

Deno.test("setup lifts no halt, and says that the hook allows nothing", async () => {
  await using box = await setupBox({ ".claude/": "" });
  await box.ok("setup --yes");
  await box.gate("halt");
  const { code, stdout } = await box.run("setup --yes");
  assert.equal(code, 1);
  assert.match(stdout, /FAILED.*halted every agent/);
});

Deno.test("setup keeps the agents and the approvers that are in force", async () => {
  await using box = await setupBox({ ".claude/": "" });
  const [key] = /\b[\da-f]{64}\b/.exec(await box.ok("keys init ann"));
  await box.apply({ payer: { tools: ["pay"] } }, { approvers: { ann: [key] } });
  const before = await box.json("show");
  await box.ok("setup --yes");
  const { agents: { coder, ...agents }, ...rest } = await box.json("show");
  assert.deepEqual({ agents, ...rest }, before);
  assert.ok(box.read(POLICY).includes(key));
  assert.deepEqual(coder.tools, ["*"]);
});

Deno.test("setup puts no host under an agent that lacks its tools", async () => {
  await using box = await setupBox({ ".claude/": "" });
  await box.apply({ coder: { tools: ["read_text_file"] } });
  assert.match((await box.run("setup --yes")).stderr, /lacks the tools of claude-code; add --fresh/);
  await box.ok("setup --yes --fresh");
  assert.deepEqual((await box.json("show")).agents.coder.tools, ["read_text_file"]);
});

Deno.test("one host's bad settings do not keep setup from the others", async () => {
  await using box = await setupBox({ [CLAUDE]: '{"disableAllHooks": true}', ".cursor/": "" });
  const { code, stdout } = await box.run("setup --yes");
  assert.equal(code, 1);
  assert.match(stdout, /claude-code: NOT SET UP: .*switches every hook off.*cursor: the hook allowed/s);
});

Deno.test("--undo keeps what the user has edited since", async () => {
  await using box = await setupBox({ [CLAUDE]: { model: "x" } });
  await box.ok("setup --yes");
  box.file(CLAUDE, box.read(CLAUDE).replace('"x"', '"y"'));
  box.file(POLICY, `// mine\n${box.read(POLICY)}`);
  await box.ok("setup --undo --yes");
  assert.deepEqual(JSON.parse(box.read(CLAUDE)), { model: "y" });
  assert.match(box.read(POLICY), /^\/\/ mine/);
});

Deno.test("the guard keeps an agent from editing the policy file of setup", async () => {
  await using box = await setupBox();
  await box.apply({ a: { tools: ["*"] } });
  assert.match((await box.hook(`echo > ~/${POLICY}`)).stderr, /gate:guard:settings/);
});
