import { suggest } from "../../host/suggest.ts";
import { isPublicKey } from "../../seal/ed25519.ts";
import { keyMaterial, parsePasskey } from "../../seal/passkey.ts";
import type { Mistake } from "./parse_policy.ts";
import type { PolicyFile, RuleEntry } from "./policy_schema.ts";

/** Finds what is wrong with a file's approvers, and with the rules that name them. */
export async function approverMistakes({ approvers, agents }: PolicyFile): Promise<Mistake[]> {
  const names = Object.keys(approvers ?? {});
  const inRules = Object.entries(agents).flatMap(([id, { rules = [] }]) =>
    rules.flatMap((rule, at) => [...ruleMistakes(rule, names, ["agents", id, "rules", at])])
  );
  if (approvers === undefined) return inRules;
  const { isWeakKey } = await import("../../seal/is_weak_key.ts");
  return [...keyMistakes(approvers, isWeakKey), ...inRules];
}

function* keyMistakes(approvers: Record<string, string[]>, isWeakKey: (key: string) => boolean): Generator<Mistake> {
  const owners = new Map<string, string>();
  if (Object.keys(approvers).length === 0) {
    yield { path: ["approvers"], what: "is empty, so nothing could be approved; name someone, or leave it out" };
  }
  for (const [name, keys] of Object.entries(approvers)) {
    if (!/^\w[^/]*$/.test(name)) {
      yield { path: ["approvers", name], what: "must start with a letter or digit, and cannot contain /" };
    }
    if (keys.length === 0) {
      yield { path: ["approvers", name], what: `has no key; \`heddle keys init ${name}\` prints one` };
    }
    for (const [at, key] of keys.entries()) {
      const path = ["approvers", name, at];
      const owner = owners.get(keyMaterial(key));
      owners.set(keyMaterial(key), name);
      if (owner !== undefined) {
        yield { path, what: `is already a key of '${owner}', and a key can be listed only once` };
      } else if (isPublicKey(key)) {
        if (isWeakKey(key)) yield { path, what: "is a weak or invalid key, which would prove nothing" };
      } else if (parsePasskey(key) === undefined) {
        yield { path, what: "must be the 64 lowercase hex digits that `keys init` prints, or a whole passkey:..." };
      }
    }
  }
}

function* ruleMistakes(rule: RuleEntry, names: readonly string[], path: Mistake["path"]): Generator<Mistake> {
  const { by, quorum = 1 } = rule;
  for (const key of ["by", "quorum", "deadline", "delegate"] as const) {
    if (rule[key] === undefined) continue;
    if (rule.review === undefined) yield { path: [...path, key], what: "has no effect in a rule without 'review'" };
    else if ((key === "by" || key === "quorum") && names.length === 0) {
      return yield { path: [...path, key], what: "needs 'approvers' at the top of the file, with each person's keys" };
    }
  }
  for (const [at, name] of by?.entries() ?? []) {
    if (names.includes(name)) continue;
    yield { path: [...path, "by", at], what: `is '${name}', who is not under 'approvers'${suggest(name, names)}` };
  }
  const count = new Set(by ?? names).size;
  if (quorum > Math.max(1, count)) {
    yield { path: [...path, "quorum"], what: `is ${quorum}, but only ${count} can approve` };
  }
}
