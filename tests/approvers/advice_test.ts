// What Heddle advises about approving a call. Its command has `--as` exactly when the policy names approvers.
import assert from "node:assert/strict";
import { hookBox } from "../hooks/hook_box.ts";
import { proxyBox, testBothWays } from "../mcp/proxy_box.ts";
import { policyBox } from "../policy/policy_box.ts";

const ASK_ALL = { tools: ["*"], rules: [{ id: "ask", review: "true" }] };

async function nameAnn(box) {
  await box.ok("keys init ann");
  await box.apply({ a: ASK_ALL }, { approvers: { ann: [(await box.ok("keys list --key-of ann")).trim()] } });
}

Deno.test("advance suggests --as, for a new review and for one that is already pending", async () => {
  await using box = await policyBox({ a: ASK_ALL });
  const transitions = [{ step: "ship", from: "open", to: "done", approval: true }];
  await box.ok(["define", box.file("w.json", { name: "w", initial: "open", terminal: ["done"], transitions })]);
  for (const run of ["r1", "r2"]) await box.ok(`start w ${run} --agent a`);
  const advice = async (run) => (await box.run(`advance ${run} --step ship --agent a`)).stderr;
  assert.match(await advice("r1"), /heddle gate approve r-\w+\n$/);
  await nameAnn(box);
  for (const run of ["r1", "r2"]) assert.match(await advice(run), /heddle gate approve r-\w+ --as NAME\n$/);
});

testBothWays("the proxy suggests --as", async (route) => {
  await using box = await proxyBox(ASK_ALL, route);
  const proxy = await box.start({ flags: ["--wait", "0"] });
  await proxy.initialize();
  await proxy.refused("tools/call", { name: "pay" });
  await nameAnn(box);
  await proxy.refused("tools/call", { name: "pay" });
  proxy.child.kill();
  assert.match(await proxy.stderr, /heddle gate approve r-\w+\n.*heddle gate approve r-\w+ --as NAME\n/s);
});

Deno.test("the hook suggests --as", async () => {
  await using box = await hookBox(ASK_ALL);
  await nameAnn(box);
  assert.match((await box.hook("ls")).stderr, /`heddle gate approve r-\w+ --as NAME`/);
});

const hasNoTerminal = Deno.build.os !== "linux" ||
  !new Deno.Command("sh", { args: ["-c", "command -v script"] }).outputSync().success;

Deno.test("pending suggests --as on a terminal", { ignore: hasNoTerminal }, async () => {
  await using box = await policyBox();
  await nameAnn(box);
  await box.run("gate exec --agent a --tool greet -- echo hello");
  const args = ["-qec", `${box.bin()} gate pending`, "/dev/null"];
  const { stdout } = await new Deno.Command("script", { args, env: box.env, clearEnv: true }).output();
  assert.match(new TextDecoder().decode(stdout), /approve ID --as NAME`.*review --as NAME`/);
});

Deno.test("an unknown id is not blamed only on use or lapse", async () => {
  await using box = await policyBox({ a: ASK_ALL });
  assert.match((await box.run("gate approve r-123")).stderr, /no review 'r-123'; the id may be mistyped/);
});
