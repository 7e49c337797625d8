// Random histories against a model that is small enough to check by eye.
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { testGate } from "../../tests/gate/test_gate.ts";
import { approveTool } from "../controls/grants.ts";
import { ensure, registerChild } from "../controls/leases.ts";
import { setPolicy } from "../controls/set_policy.ts";
import { reportSpend } from "../controls/spend.ts";
import { clip, kill, pause, resume, setHalted } from "../controls/stop.ts";

const PARENTS = { root: undefined, left: "root", right: "root", leaf: "left" };
const TOOLS = ["x", "y", "z"];

class Model {
  now = 0;
  halted = false;
  agents = Object.fromEntries(
    Object.keys(PARENTS).map((
      id,
    ) => [id, { id, seen: 0, clips: [], approvals: new Set(), irreversible: [], cents: 0 }]),
  );

  up = (id) => id === undefined ? [] : [this.agents[id], ...this.up(PARENTS[id])];
  down = (id) => Object.values(this.agents).filter((agent) => this.up(agent.id).includes(this.agents[id]));
  atCap = (agent) => this.down(agent.id).reduce((sum, { cents }) => sum + cents, 0) >= agent.capCents;
  ended = (agent) => agent.killed || this.now >= agent.seen + 60;

  /** An agent may act when everyone from it up to the root is alive, running, under its cap and holds the tool. */
  admits(id, tool) {
    const chain = this.up(id);
    const [own, ...above] = chain;
    const stopped = (agent) => {
      if (this.atCap(agent)) agent.paused = true;
      return agent.paused;
    };
    const withholds = (agent) => agent.clips.includes(tool) || agent.tools?.includes(tool) === false;
    if (this.ended(own) || above.some((agent) => this.ended(agent) || stopped(agent))) return false;
    if (!chain.some((agent) => agent.tools)) return false;
    own.seen = this.now;
    if (this.halted || above.some(withholds) || stopped(own) || withholds(own)) return false;
    return !chain.some((agent) => agent.irreversible.includes(tool)) || own.approvals.delete(tool);
  }
}

const CONTROLS = {
  pause: [(agent) => agent.paused = true, (ledger, { id }) => pause(ledger, id)],
  resume: [
    (agent, _, model) => Object.assign(agent, { paused: false, clips: [], seen: model.now }),
    (ledger, { id }) => resume(ledger, id),
  ],
  clip: [(agent, { tool }) => agent.clips.push(tool), (ledger, { id, tool }) => clip(ledger, id, tool)],
  approve: [(agent, { tool }) => agent.approvals.add(tool), (ledger, { id, tool }) => approveTool(ledger, id, tool)],
  tools: [(agent, { tools }) => agent.tools = tools, (ledger, { id, tools }) => setPolicy(ledger, id, { tools })],
  irreversible: [
    (agent, { tool }) => agent.irreversible = [tool],
    (ledger, { id, tool }) => setPolicy(ledger, id, { irreversible: [tool] }),
  ],
  cap: [
    (agent, { n }) => agent.capCents = n * 3,
    (ledger, { id, n }) => setPolicy(ledger, id, { spendCapUsd: n * 3 / 100 }),
  ],
  spend: [(agent, { n }, model) => {
    agent.cents += n;
    for (const each of model.up(agent.id)) each.paused ||= model.atCap(each);
  }, (ledger, { id, n }) => reportSpend(ledger, id, n / 100)],
  kill: [
    (agent, _, model) => model.down(agent.id).forEach((each) => each.killed = true),
    (ledger, { id }) => kill(ledger, id),
  ],
};

const WEIGHTS = {
  admit: 30,
  resume: 8,
  approve: 4,
  pass: 2,
  tools: 3,
  irreversible: 2,
  spend: 3,
  cap: 2,
  clip: 2,
  pause: 1,
  halt: 1,
  kill: 1,
};
const step = fc.record({
  op: fc.oneof(...Object.entries(WEIGHTS).map(([op, weight]) => ({ arbitrary: fc.constant(op), weight }))),
  id: fc.constantFrom(...Object.keys(PARENTS)),
  tool: fc.constantFrom(...TOOLS),
  tools: fc.subarray(TOOLS, { minLength: 2 }),
  n: fc.integer({ min: 0, max: 40 }),
});

Deno.test("decide() agrees with a small model on random histories", async () => {
  await using t = await testGate();
  const verdicts = { allow: 0, deny: 0 };
  let round = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 40, maxLength: 60 }), async (steps) => {
    const model = new Model();
    const real = (id) => `${round}/${id}`;
    round++;
    await t.gate.control((ledger) => {
      setHalted(ledger, false);
      for (const [id, parent] of Object.entries(PARENTS)) {
        if (parent === undefined) ensure(ledger, real(id));
        else registerChild(ledger, { parentId: real(parent), childId: real(id) });
      }
    });
    for (const each of [{ op: "tools", id: steps[0].n % 4 ? "root" : "left", tools: TOOLS }, ...steps]) {
      const { op, id, tool, n } = each;
      if (op === "admit") {
        const { decision } = await t.gate.admit({ agentId: real(id), tool });
        assert.equal(decision, model.admits(id, tool) ? "allow" : "deny");
        verdicts[decision]++;
      } else if (op === "pass") t.pass(-model.now + (model.now += n));
      else if (op === "halt") await t.run(setHalted, model.halted = n % 3 === 0);
      else {
        const [onModel, onGate] = CONTROLS[op];
        const done = t.run(onGate, { ...each, id: real(id) });
        if (model.agents[id].killed && op !== "kill") await assert.rejects(done, { code: "killed" });
        else await done.then(() => onModel(model.agents[id], each, model));
      }
    }
  });
  await fc.assert(property, { seed: 20_270_102, numRuns: 80 });
  assert.ok(verdicts.allow > 300 && verdicts.deny > 300, `too one-sided to prove much: ${JSON.stringify(verdicts)}`);
});
