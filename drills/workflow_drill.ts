// One signed run, from its definition to a frozen window, checked on the way by a second Ed25519 implementation.
import { verifyAsync } from "@noble/ed25519";
import { sealMessage, upstreamMessage } from "../shuttle/model/seal_record.ts";
import { settingsFrom } from "../shuttle/shuttle.ts";
import type { Check } from "./check.ts";
import type { Stage } from "./stage.ts";

const WORKFLOW = {
  name: "drill",
  initial: "open",
  terminal: ["done"],
  transitions: [
    { step: "write", from: "open", to: "written" },
    { step: "review", from: "written", to: "done", not_by: ["write"] },
  ],
};

/** Takes a run through signing, a refusal, export, verification and freezing, and then tampers with it. */
export async function* workflowDrill(stage: Stage): AsyncGenerator<Check> {
  const exits = async (name: string, code: number, args: string): Promise<Check> => {
    const ran = await stage.attempt(args);
    return {
      name,
      expected: `exit ${code}`,
      found: `exit ${ran.code}${ran.code === code ? "" : `: ${ran.stderr}${ran.stdout}`}`,
    };
  };
  stage.write("drill.json", JSON.stringify(WORKFLOW));
  stage.write("keys.ttl", await stage.run("keys init author") + await stage.run("keys init reviewer"));
  await stage.run("define drill.json");
  const month = /window (\S+)\)/.exec(await stage.run("start drill run-1 --agent author"))?.[1];
  await stage.run("advance run-1 --step write --agent author");
  yield await exits("own-review-refused", 2, "advance run-1 --step review --agent author");
  await stage.run("advance run-1 --step review --agent reviewer");
  const status = (await stage.run("status run-1")).trim().split("\t").slice(2).join(", ");
  yield { name: "run-finished", expected: "done, terminal, 2 events", found: status };

  const { stateDir, namespace } = settingsFrom((name) => stage.env[name]);
  const log = Deno.readTextFileSync(`${stateDir}/runs.jsonl`);
  yield {
    name: "second-verifier",
    expected: "6 valid signatures",
    found: `${await countValid(log, namespace)} valid signatures`,
  };
  yield await exits("audit", 0, "audit --keys keys.ttl");

  await stage.run("keys register keys.ttl");
  await stage.run("export --to embedded");
  yield await exits("verified-from-graph", 0, "verify run-1");
  await stage.run(`freeze-window ${month}`);
  yield await exits("verified-when-frozen", 0, "verify run-1");

  Deno.writeTextFileSync(`${stateDir}/runs.jsonl`, log.replace('"agent": "reviewer"', '"agent": "author"'));
  yield await exits("tampering-found", 1, "audit --keys keys.ttl");
}

/** Counts a log's valid signatures and seals, with a different Ed25519 library from the WebCrypto that made them. */
async function countValid(log: string, namespace: string): Promise<number> {
  let valid = 0;
  for (const record of log.trim().split("\n").map((line) => JSON.parse(line))) {
    if (record.signature === undefined) continue;
    const signed = [[record.signature, upstreamMessage(record, namespace)], [
      record.seal.signature,
      sealMessage(record),
    ]];
    for (const [signature, message] of signed) {
      const key = Uint8Array.fromHex(record.seal.key);
      if (await verifyAsync(Uint8Array.fromHex(signature), new TextEncoder().encode(message), key)) valid++;
    }
  }
  return valid;
}
