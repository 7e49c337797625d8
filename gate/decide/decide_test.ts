// decide() from tables, with no store. Each row changes one thing about a call that would otherwise be allowed.
import assert from "node:assert/strict";
import { blankLease } from "../model/lease.ts";
import { toMoney } from "../model/money.ts";
import { NEVER } from "../model/rows.ts";
import { deny } from "../model/verdict.ts";
import { decide } from "./decide.ts";

const NOW = 1_800_000_000;
const lease = (id, fields) => ({ ...blankLease(id, NOW), idleSecs: "none", expiresAt: NEVER, tools: ["*"], ...fields });
const said = (fields) => ({ reviews: [], costs: [], limits: [], ...fields });

/** Decides a call of `pay` by agent `a`, a child of `root`. */
function decideWith({ own, parent, rules, parentRules, review, request, ...facts }) {
  return decide({
    moment: { now: NOW, nowMs: NOW * 1000, idleSecs: 60 },
    halted: false,
    lineage: [lease("a", { parentId: "root", ...own }), lease("root", parent)],
    runs: [],
    rules: [rules && said(rules), parentRules && said(parentRules)],
    rates: new Map(),
    grant: undefined,
    review: () => review,
    approvers: () => undefined,
    ...facts,
  }, { agentId: "a", tool: "pay", dests: [], mcp: false, ...request });
}

function boundTo(state, known = {}) {
  const facts = { state, hasEnded: false, trail: [{ hash: "h" }], approvals: [], tools: new Map([["open", ["pay"]]]) };
  return {
    runs: [{
      agentId: "a",
      tie: {},
      run: "r",
      facts,
      known: { id: "h", records: 1, head: "h", admitted: {}, ...known },
    }],
  };
}

const AT_CAP = { spendCap: toMoney(1), subtreeSpent: toMoney(1) };
const REFUSED = { denial: { rule: "no", code: "purpose_exceeded" } };
const ASKS = { reviews: [{ rule: "ask" }] };
const ONCE_A_MINUTE = { limits: [{ rule: "pace", calls: 1, perSecs: 60 }] };
const calledAgo = (secs) => new Map([["a pace", { id: "a pace", calls: [[(NOW - secs) * 1000, 1]] }]]);
const costs = (usd) => ({ costs: [{ rule: "price", usd }] });
const EXACT = { request: { fingerprint: "f" }, grant: { fingerprint: "f", expiresAt: NOW + 1 } };
const exact = (fields) => ({ ...EXACT, grant: { ...EXACT.grant, ...fields } });

/** What is different, and the code and rule that must follow. */
const VERDICTS = {
  "a listed tool": [{}, "allow"],
  "an unknown agent": [{ lineage: [] }, "no_lease gate:lease"],
  "a killed agent": [{ own: { state: "killed" } }, "killed gate:lease"],
  "a killed parent": [{ parent: { state: "killed" } }, "killed gate:lease"],
  "the last second of a lease": [{ own: { expiresAt: NOW + 1 } }, "allow"],
  "an expired lease": [{ own: { expiresAt: NOW } }, "lease_expired gate:lease"],
  "a lease that was once seen expired": [{ own: { lapsed: "lease_expired" } }, "lease_expired gate:lease"],
  "a parent's deadline": [{ parent: { deadlineAt: NOW } }, "deadline_exceeded gate:lease"],
  "a lineage with no root": [{ parent: { parentId: "gone" } }, "store_unavailable gate:lineage"],
  "a paused agent": [{ own: { state: "paused" } }, "paused gate:pause"],
  "a paused parent": [{ parent: { state: "paused" } }, "paused gate:pause"],
  "a halt": [{ halted: true }, "paused gate:halt"],
  "no tools list": [{ own: { tools: undefined }, parent: { tools: undefined } }, "policy_required gate:tools"],
  "only a parent's tools list": [{ own: { tools: undefined } }, "allow"],
  "only a parent's list, over MCP": [
    { own: { tools: undefined }, request: { mcp: true } },
    "policy_required gate:tools",
  ],
  "an unlisted tool": [{ own: { tools: ["read"] } }, "purpose_exceeded gate:tools"],
  "a tool that the parent lacks": [{ parent: { tools: ["read"] } }, "purpose_exceeded gate:tools"],
  "a clipped tool": [{ parent: { clips: [{ tool: "pay" }] } }, "purpose_exceeded gate:clip"],
  "a listed destination": [{ own: { dest: ["*.test"] }, request: { dests: ["a.test"] } }, "allow"],
  "one unlisted destination": [{ own: { dest: ["a"] }, request: { dests: ["a", "b"] } }, "purpose_exceeded gate:dest"],
  "no destination": [{ own: { dest: ["a"] } }, "purpose_exceeded gate:dest"],
  "an offline tool": [{ own: { dest: ["a"], offlineTools: ["pay"] } }, "allow"],
  "a run whose state lists the tool": [boundTo("open"), "allow"],
  "a run in another state": [boundTo("draft"), "purpose_exceeded gate:run"],
  "a run that was shortened": [boundTo("open", { records: 2 }), "store_unavailable gate:binding"],
  "a withheld definition": [{ unpinned: deny("needs_human", "gate:pin", "") }, "needs_human gate:pin"],
  "a finding of the guard": [{ request: { guarded: "keys" } }, "purpose_exceeded gate:guard:keys"],
  "a parent's rule": [{ parentRules: REFUSED }, "purpose_exceeded no"],
  "a used-up rate limit": [{ rules: ONCE_A_MINUTE, rates: calledAgo(59) }, "rate_limited pace"],
  "a rate limit whose period has passed": [{ rules: ONCE_A_MINUTE, rates: calledAgo(60) }, "allow"],
  "a reached cap": [{ parent: AT_CAP }, "spend_cap gate:spend_cap"],
  "a cost that meets the cap": [{ parent: { spendCap: toMoney(1) }, rules: costs(1) }, "allow"],
  "a cost that passes the cap": [{ parent: { spendCap: toMoney(1) }, rules: costs(1.01) }, "spend_cap price"],
  "claimed spend over a shared cap": [
    { parent: { spendCap: toMoney(1) }, request: { claimed: toMoney(2) } },
    "spend_cap gate:spend_usd",
  ],
  "an irreversible tool": [{ parent: { irreversible: ["p*"] } }, "needs_human gate:irreversible"],
  "a one-shot approval": [{ own: { irreversible: ["pay"], approvals: ["pay"] } }, "allow"],
  "a one-shot where a rule asks for review": [{ own: { approvals: ["pay"] }, rules: ASKS }, "needs_human ask"],
  "a pending review": [{ rules: ASKS, review: { state: "pending" } }, "needs_human ask"],
  "an approved review": [{ rules: ASKS, review: { state: "approved" } }, "allow"],
  "a denied review beside a one-shot": [
    { own: { irreversible: ["pay"], approvals: ["pay"] }, review: { state: "denied" } },
    "needs_human gate:irreversible",
  ],
  "a plain call of an exact tool": [{ parent: { exactTools: ["pay"] } }, "needs_human gate:exact"],
  "a granted action": [exact({}), "allow"],
  "a grant for another action": [exact({ fingerprint: "g" }), "needs_human gate:exact"],
  "a used grant": [exact({ usedAt: NOW }), "needs_human gate:exact"],
  "a revoked grant": [exact({ revokedAt: NOW }), "needs_human gate:exact"],
  "an expired grant": [exact({ expiresAt: NOW }), "needs_human gate:exact"],
  "a kill before a halt": [{ own: { state: "killed" }, halted: true }, "killed gate:lease"],
  "a halt before a pause": [{ own: { state: "paused" }, halted: true }, "paused gate:halt"],
  "a rule before an approval": [
    { rules: ASKS, parentRules: REFUSED, review: { state: "approved" } },
    "purpose_exceeded no",
  ],
};

for (const [name, [change, expected]] of Object.entries(VERDICTS)) {
  Deno.test(`decide() on ${name}: ${expected}`, () => {
    const { denial } = decideWith(change);
    assert.equal(denial === undefined ? "allow" : `${denial.code} ${denial.rule}`, expected);
  });
}

/** What is different, what to look at in the decision, and what that must be. */
const CHANGES = {
  "renews a lease on a denied call": [
    { own: { idleSecs: 30, expiresAt: NOW + 1, tools: [] } },
    ({ leases }) => leases.get("a").expiresAt,
    NOW + 30,
  ],
  "does not renew a parent": [{ parent: { idleSecs: 30, expiresAt: NOW + 1 } }, ({ leases }) => leases.size, 0],
  "remembers an expiry": [{ own: { expiresAt: NOW } }, ({ leases }) => leases.get("a").lapsed, "lease_expired"],
  "pauses the lease whose cap is reached": [{ parent: AT_CAP }, ({ leases }) => leases.get("root").state, "paused"],
  "charges the highest price in a lineage": [
    { rules: costs(1), parentRules: costs(2) },
    ({ uses }) => uses.cost,
    toMoney(2),
  ],
  "uses up a one-shot": [
    { own: { irreversible: ["pay"], approvals: ["pay", "rm"] } },
    ({ leases }) => leases.get("a").approvals,
    ["rm"],
  ],
  "uses up nothing on a denial": [{ rules: { ...ASKS, ...ONCE_A_MINUTE, ...costs(1) } }, ({ uses }) => uses, undefined],
  "asks for a review when there is none": [{ rules: ASKS }, ({ asksReview }) => asksReview.needs, []],
  "asks for no second review": [
    { rules: ASKS, review: { state: "pending" } },
    ({ asksReview }) => asksReview,
    undefined,
  ],
};

for (const [name, [change, look, expected]] of Object.entries(CHANGES)) {
  Deno.test(`decide() ${name}`, () => assert.deepEqual(look(decideWith(change)), expected));
}
