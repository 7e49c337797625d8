import assert from "node:assert/strict";
import { ensure } from "../../gate/controls/leases.ts";
import { kill, setHalted } from "../../gate/controls/stop.ts";
import { cancelRun, startRun } from "../../shuttle/runs/move_run.ts";
import { joinBox, SHIP } from "./join_box.ts";

const HOSTILE = `</small><script>alert(1)</script><img src=x onerror="alert(2)">\u202e`;

async function pageOf(box, flags = "--agent coder") {
  await box.ok(`gate incident ${flags} --html page.html`);
  const page = Deno.readTextFileSync(`${box.dir}/page.html`);
  const rows = [...page.matchAll(/<li class="(\w+)">.*?<b>(.*?)<\/b><div>(.*?)<small>/g)]
    .map(([, kind, action, what]) => `${kind} ${action} ${what.replace(/<\/?code>/g, "")}`.trim());
  return { page, rows };
}

Deno.test("the incident page tells both histories in order, with what is unknown and the audit", async () => {
  await using box = await joinBox();
  await box.control(ensure, "bystander");
  await box.ask("read", { agentId: "bystander" });
  await box.ask("deploy");
  await box.toApproved();
  await box.gate.admit({ agentId: "coder/sub", tool: "deploy", tracked: true });
  await box.control(setHalted, true);
  await box.control(kill, "coder");
  box.file("keys.json", await box.ok("keys list --json"));
  const { page, rows } = await pageOf(box, "--agent coder --keys keys.json");
  assert.deepEqual(rows.slice(3), [
    "step started ship in draft",
    "control bound",
    "inferred went past its purpose deploy",
    "deny denied deploy",
    "step step review: draft → reviewed",
    "approval asked step approve",
    "approval approved step approve",
    "approval cleared step approve",
    "step step approve: reviewed → approved",
    "allow allowed deploy",
    "control halted",
    "control killed",
  ]);
  assert.match(page, /margin-left:22px">\s*coder\/sub <span class="killed">/);
  assert.match(page, /They may have run.<\/p>\s*<div>.*coder\/sub <b>deploy/);
  assert.match(page, /<g class="current">\s*<rect[^>]*>\s*<text[^>]*>approved</);
  assert.match(page, /allowed<\/b><div>deploy <small>run r1 in approved/);
  assert.match(page, /<pre class="verified">/);
  assert.match(page, /^(?:(?!<h2>).)*<h2>Timeline/s);
  assert.doesNotMatch(page, /\{&#34;|\[&#34;/);
  assert.doesNotMatch(page, /bystander|https?:|src=|href=|<script/);

  const child = await pageOf(box, "--agent coder/sub");
  assert.ok(child.rows.includes("control killed") && child.rows.includes("approval cleared step approve"));
  assert.ok(!child.rows.includes("deny denied deploy"));

  box.rewrite((lines) => lines.map((line) => line.replace('"agent": "reviewer"', '"agent": "coder"')));
  assert.match(
    (await pageOf(box)).page,
    /<span class="failed">run &#39;r1&#39; is damaged.*<pre class="failed">.*FINDING/s,
  );
});

Deno.test("agents' text stays text on the incident page", async () => {
  const odd = [HOSTILE.slice(0, -1), "__proto__"].map((to, at) => ({ step: `odd${at}`, from: "held", to }));
  const back = odd.map(({ to }) => ({ step: "back", from: to, to: "draft" }));
  await using box = await joinBox({ ...SHIP, transitions: [...SHIP.transitions, ...odd, ...back] });
  await box.step("hold", "coder", { data: { [HOSTILE]: HOSTILE } });
  await box.step("odd0");
  await box.ask("read");
  await startRun(box.shuttle, { workflow: "ticket", run: "it's&", agent: "coder" });
  await cancelRun(box.shuttle, { run: "it's&", agent: "coder", reason: HOSTILE });
  const { page, rows } = await pageOf(box);
  assert.doesNotMatch(page, /<script|<img|onerror="|\u202e|it's/);
  assert.match(rows.at(-1), /^step cancelled &#60;\/small&#62;&#60;script&#62;.*\\u202e$/);
});
