import { audit } from "../app/audit/audit.ts";
import { describeAudit } from "../app/audit/describe_audit.ts";
import { print, printable, printJson } from "../host/output.ts";
import { processEnv } from "../host/paths.ts";
import { progress } from "../host/progress.ts";
import { readInput } from "../host/read_input.ts";
import { type Checkpoint, parseCheckpoints } from "../seal/checkpoint.ts";
import type { Registration } from "../shuttle/keys/registration.ts";
import { jsonFlag, optional, text } from "./flags.ts";
import { readKeys } from "./read_keys.ts";
import { verb } from "./verb.ts";

const FINDING_EXIT = 1;
const MAX_CHECKPOINTS_BYTES = 16 << 20;

export default verb({
  brief: "Check the gate's evidence and the workflow log, offline",
  details: "It recomputes every hash and checks every signature, with public keys alone. Exit 1 on any finding.",
  examples: ["audit", "audit --keys keys.ttl --against checkpoints.jsonl", "audit for-auditor --keys keys.ttl"],
  args: { dir: optional(text("DIR", "A bundle to check, in place of this machine's state")) },
  flags: {
    keys: optional(text("FILE", "The public keys that you trust: output of `keys init` or of `keys list --json`")),
    against: optional(
      text("FILE|URL", "Checkpoints that both histories must still contain, or a quipu server that has them"),
    ),
    json: jsonFlag,
  },
  async run({ dir, keys, against, json }) {
    const registrations = await readKeys(keys);
    const options = { progress, registrations, checkpoints: await readCheckpoints(against, registrations) };
    const report = dir === undefined
      ? await audit(options)
      : await (await import("../app/audit/bundle.ts")).auditBundle(dir, options);
    const { result, gate = null, workflows = null, joined = null, findings, findingCount } = report;
    if (json) printJson({ version: 1, result, gate, workflows, joined, findings, finding_count: findingCount });
    else print(describeAudit(report).map(printable).join("\n"));
    return result === "failed" ? FINDING_EXIT : 0;
  },
});

async function readCheckpoints(source?: string, registrations?: Registration[]): Promise<Checkpoint[]> {
  if (source === undefined) return [];
  if (!/^https?:\/\//i.test(source)) return parseCheckpoints(readInput(source, MAX_CHECKPOINTS_BYTES), source);
  return await (await import("../app/audit/witness.ts")).witnessed(source, { env: processEnv, registrations });
}
