// A sandbox with a policy applied, and the means to call its sidecars.
import { startSidecar } from "../gate/sidecar.ts";
import { eventually, sandbox } from "../sandbox.ts";
import { evidenceText, placesHolding } from "../test_store.ts";

/** Applies `agents`, each with no idle time unless it has its own, and gives the sandbox with helpers. */
export async function policyBox(agents, more = {}) {
  const box = sandbox();
  const gate = (...args) => box.ok(["gate", ...args]);
  const json = async (...args) => JSON.parse(await gate(...args, "--json"));

  function write(agents, more = {}) {
    const entries = Object.entries(agents).map(([id, agent]) => [id, { idle: "none", ...agent }]);
    return box.file("policy.jsonc", { agents: Object.fromEntries(entries), ...more });
  }

  async function serve() {
    const sidecar = await startSidecar(box);
    const post = async (route, body) => (await sidecar.post(route, body)).body;
    const call = (tool, args, more) => post("/calls", { agent_id: "a", tool, arguments: args, ...more });
    return { ...sidecar, post, call };
  }

  const evidence = () => evidenceText(box).trim().split("\n").map((line) => JSON.parse(line));
  const filesHolding = (text) => placesHolding(box, text);
  const apply = (agents, more) => gate("apply", write(agents, more));
  if (agents !== undefined) await apply(agents, more);
  return {
    ...box,
    ...{ gate, json, write, apply, serve, evidence, filesHolding },
    pending: (count) =>
      eventually(async () => {
        const reviews = await json("pending");
        return reviews.length === count && reviews;
      }),
  };
}

/** A verdict in a word: `allow`, or the denial's code. */
export const said = (verdict) => verdict.code ?? verdict.decision;
