// A gate in this process, on a real store, with a clock that the test moves.
import { openGate } from "../../app/open_gate.ts";
import { ensure, registerChild } from "../../gate/controls/leases.ts";
import { setPolicy } from "../../gate/controls/set_policy.ts";
import { recordsOf } from "../../gate/model/record.ts";
import { freshStoreUrl } from "../test_store.ts";

export const START_SECS = 1_800_000_000;

/** Use with `await using`. `open()` gives a second gate on the same store, as another process would have. */
export async function testGate(extraSettings = {}) {
  const dir = Deno.makeTempDirSync({ prefix: "heddle-test-" });
  let nowMs = START_SECS * 1000;
  const settings = {
    storeUrl: freshStoreUrl(),
    dbPath: `${dir}/gate.db`,
    eventsPath: `${dir}/events.jsonl`,
    clock: () => nowMs,
    ...extraSettings,
  };
  const opened = [];
  const open = async (more = {}, options = {}) =>
    opened[opened.push(await openGate({ ...settings, ...more }, options)) - 1];
  const gate = await open();
  return {
    gate,
    dir,
    settings,
    open,
    pass: (secs) => void (nowMs += secs * 1000),
    /** Runs a control: `run(kill, "a")`. */
    run: (control, ...args) => gate.control((ledger) => control(ledger, ...args)),
    /** Creates a root, or with `parent` a child, and sets its policy. */
    add: (id, { parent, root, ...policy } = { tools: ["*"] }) =>
      gate.control((ledger) => {
        if (parent === undefined) ensure(ledger, id, root);
        else registerChild(ledger, { parentId: parent, childId: id });
        if (Object.keys(policy).length > 0) setPolicy(ledger, id, policy);
      }),
    /** Gives "allow" or the code of the denial. */
    ask: async (agentId, tool, more = {}) => (await gate.admit({ agentId, tool, ...more })).code ?? "allow",
    lease: (id) => gate.read((ledger) => ledger.get("lease", id)),
    records: () => Array.fromAsync(recordsOf(gate.reports.evidence())),
    async [Symbol.asyncDispose]() {
      for (const each of opened) await each.close();
      Deno.removeSync(dir, { recursive: true });
    },
  };
}
