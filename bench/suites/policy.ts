// What rules cost an admission, beside no rules and beside OPA, and how soon a held call goes on.
import assert from "node:assert/strict";
import { openGate } from "../../app/open_gate.ts";
import { settleReview } from "../../gate/controls/settle_review.ts";
import { gateSettings } from "../../gate/store/settings.ts";
import { sleep } from "../../host/clock.ts";
import { findWrk, type Load, repliesPerSec, send, startOpa, startSidecar } from "../http_load.ts";
import { findPeer, HEDDLE, medianMs, reportFigure, reportRatio, runOk, scratch } from "../measure.ts";

const RULE_COUNT = 100;
const HELD_CALLS = 40;
const LOAD = { connections: 64, secs: 2, rounds: 5 };

/** Each condition in CEL and in Rego, with arguments that break it. */
const CONDITIONS = [
  ["args.cents <= 5000", "input.arguments.cents <= 5000", { cents: 5001 }],
  ["args.currency in ['USD', 'EUR']", 'input.arguments.currency in {"USD", "EUR"}', { currency: "GBP" }],
  ["args.to.endsWith('@example.com')", 'endswith(input.arguments.to, "@example.com")', { to: "a@example.org" }],
  ["size(args.note) < 200", "count(input.arguments.note) < 200", { note: "x".repeat(200) }],
  ["args.order.matches('^o-[0-9]+$')", 'regex.match("^o-[0-9]+$", input.arguments.order)', { order: "x" }],
] as const;
const ARGS = { cents: 1200, currency: "EUR", to: "ann@example.com", note: "Arrived broken", order: "o-1234" };

/** Each of 20 tools has the five conditions. */
const TOOLS = Array.from({ length: RULE_COUNT / CONDITIONS.length }, (_, index) => `tool_${index}`);
const RULES = TOOLS.flatMap((tool) =>
  CONDITIONS.map(([cel, rego], index) => ({ id: `${tool}-${index}`, tool, cel, rego }))
);

/** OPA indexes rules on `input.tool`, so it too evaluates only the five that apply. */
const REGO = [
  "package gate",
  `tools := {${TOOLS.map((tool) => `"${tool}"`)}}`,
  "default allow := false",
  'allow if { input.agent_id == "ruled"; input.tool in tools; count(denied) == 0 }',
  ...RULES.map(({ id, tool, rego }) => `denied contains "${id}" if { input.tool == "${tool}"; not ${rego} }`),
].join("\n");

function policyIn(dir: string): object {
  const rules = RULES.map(({ id, tool, cel }) => ({ id, tools: [tool], require: cel }));
  const dearest = [
    { id: "path", require: `within(args.path, '${dir}')` },
    { id: "line", require: "commands(args.line).all(c, c[0] in ['ls', 'wc'])" },
    { id: "url", require: "host(args.url) == 'example.com'" },
    { id: "price", cost: "args.cents / 100" },
    { id: "rate", limit: { calls: 1_000_000, per: "1s" } },
  ];
  const agent = (rules: object[]) => ({ idle: "none", tools: TOOLS, rules });
  const held = [{ id: "ask", review: "true" }];
  return { agents: { plain: agent([]), ruled: agent(rules), dear: agent(dearest), held: agent(held) } };
}

const call = (agent_id: string, more = {}) => ({ agent_id, tool: "tool_7", arguments: { ...ARGS, ...more } });

export default async function (): Promise<void> {
  using temporary = scratch();
  const dir = Deno.realPathSync(temporary.dir);
  Deno.writeTextFileSync(`${dir}/policy.json`, JSON.stringify(policyIn(dir)));
  runOk([HEDDLE, "gate", "apply", `${dir}/policy.json`], { HEDDLE_HOME: dir });
  await using sidecar = await startSidecar(dir);
  await measureHolding(dir, `${sidecar.url}/calls`);
  await measureLargeArguments(`${sidecar.url}/calls`);
  await measureOneCall(dir);
  await measureThroughput(dir, `${sidecar.url}/calls`);
}

async function measureThroughput(dir: string, url: string): Promise<void> {
  const [wrk, opa] = [findWrk(), findPeer("opa", "micromamba install opa")];
  if (wrk === undefined) return;
  Deno.writeTextFileSync(`${dir}/gate.rego`, REGO);
  await using logging = opa ? await startOpa(opa, `${dir}/gate.rego`, `${dir}/opa.log`) : undefined;
  await using silent = opa ? await startOpa(opa, `${dir}/gate.rego`) : undefined;
  const opas = [logging, silent].flatMap((server) => server ? [`${server.url}/v1/data/gate/allow`] : []);
  const ruled = (more = {}): Load[] => [
    { url, body: call("ruled", more) },
    ...opas.map((url) => ({ url, body: { input: call("ruled", more) } })),
  ];
  const allows = (load: Load) => send(load).then((reply) => reply.decision === "allow" || reply.result === true);
  for (const [, , breach] of CONDITIONS) for (const load of ruled(breach)) assert.equal(await allows(load), false);

  const more = { path: `${dir}/new.txt`, line: "ls -l | wc", url: "https://example.com/a" };
  const loads = [{ url, body: call("plain") }, { url, body: call("dear", more) }, ...ruled()];
  const [plain = NaN, dear = NaN, ours = NaN, logged, unlogged] = repliesPerSec(loads, { wrk, dir, ...LOAD });
  for (const load of loads) assert.equal(await allows(load), true);
  const unit = "admits/s";
  reportRatio("100 rules, 5 apply, beside no rules", { ours, theirs: plain, unit }, { atLeast: 0.8 });
  if (logged) reportRatio("the same, beside OPA with its decision log", { ours, theirs: logged, unit }, { atLeast: 2 });
  if (unlogged) reportRatio("the same, beside OPA recording nothing", { ours, theirs: unlogged, unit });
  reportRatio("within, commands, host, cost and limit at once, beside no rules", { ours: dear, theirs: plain, unit });
}

/** This process approves, so that the time of starting a command is not counted. */
async function measureHolding(dir: string, url: string): Promise<void> {
  await using gate = await openGate(gateSettings({}, (name) => name === "HEDDLE_HOME" ? dir : undefined));
  let worstMs = 0;
  for (let round = 0; round < HELD_CALLS; round++) {
    const body = call("held", { round });
    const reviewId = String((await send({ url, body })).review_id);
    const held = send({ url, body: { ...body, wait_secs: 30 } });
    await sleep(40 + round);
    const startMs = performance.now();
    await gate.control((ledger) => settleReview(ledger, reviewId, { approved: true }));
    assert.equal((await held).decision, "allow");
    worstMs = Math.max(worstMs, performance.now() - startMs);
  }
  reportFigure(`approval to allow, worst of ${HELD_CALLS} held calls`, { value: worstMs, unit: "ms" }, { atMost: 100 });
}

async function measureLargeArguments(url: string): Promise<void> {
  const rows = Array.from({ length: 40_000 }, (_, id) => ({ id, tags: ["a", "b"], text: "x".repeat(60) }));
  const admit = (agent: string) => async () =>
    assert.equal((await send({ url, body: call(agent, { rows }) })).decision, "allow");
  const { plain, ruled } = await medianMs({ plain: admit("plain"), ruled: admit("ruled") }, 9);
  reportRatio("4 MB of arguments, with the rules beside without", { ours: ruled, theirs: plain, unit: "ms" });
}

async function measureOneCall(dir: string): Promise<void> {
  const flags = ["--tool", "tool_7", "--args", JSON.stringify(ARGS)];
  const check = (agent: string) => () =>
    runOk([HEDDLE, "gate", "check", "--agent", agent, ...flags], { HEDDLE_HOME: dir });
  const { plain, ruled } = await medianMs({ plain: check("plain"), ruled: check("ruled") }, 15);
  reportRatio("check in a new process, with the rules beside without", { ours: ruled, theirs: plain, unit: "ms" });
}
