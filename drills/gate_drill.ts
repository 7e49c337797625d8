// A dispatcher that writes a file only when a real sidecar allows it. The disk is checked, not only the reply.
import { parseAddress } from "../gate/adapters/sidecar/address.ts";
import { SidecarClient } from "../gate/adapters/sidecar/sidecar_client.ts";
import { sleep } from "../host/clock.ts";
import { Failure, unlessMissing } from "../host/failure.ts";
import { randomHex } from "../seal/sha256.ts";
import type { Check } from "./check.ts";
import type { Stage } from "./stage.ts";

const START_TIMEOUT_MS = 60_000;

interface Sidecar extends AsyncDisposable {
  client: SidecarClient;
  stop(): Promise<void>;
}

/** Takes the gate through policy, approval, kill, an outage and a restart. */
export async function* gateDrill(stage: Stage): AsyncGenerator<Check> {
  await stage.run("gate ensure --agent idle --idle 1s");
  const idleUntilMs = Date.now() + 1000;
  await stage.run("gate ensure --agent worker --idle none");
  await using sidecar = await startSidecar(stage);
  const dispatch = dispatcher(stage, sidecar);

  await stage.run("gate policy --agent worker --tools write_file");
  yield await dispatch("allowed", "allow");
  yield await dispatch("off-policy", "purpose_exceeded", { tool: "delete_file" });
  await stage.run("gate policy --agent worker --irreversible write_file");
  yield await dispatch("unapproved", "needs_human");
  await stage.run("gate approve --agent worker --tool write_file");
  yield await dispatch("approved-once", "allow");
  yield await dispatch("approval-consumed", "needs_human");

  await sidecar.client.registerChild({ parentId: "worker", childId: "child" });
  await sidecar.client.post("/ensure", { agent_id: "unrelated" });
  for (const agent_id of ["child", "unrelated"]) {
    await sidecar.client.post("/policy", { agent_id, tools: ["write_file"] });
  }
  await stage.run("gate kill --agent worker");
  yield await dispatch("killed-parent", "killed");
  yield await dispatch("killed-child", "killed", { agentId: "child" });
  yield await dispatch("unrelated", "allow", { agentId: "unrelated" });

  await sidecar.stop();
  yield await dispatch("outage", "store_unavailable", { agentId: "unrelated" });
  await using restarted = await startSidecar(stage);
  const redispatch = dispatcher(stage, restarted);
  await restarted.client.post("/ensure", { agent_id: "worker" });
  yield await redispatch("restart-revoked", "killed");
  yield await redispatch("restart-unrelated", "allow", { agentId: "unrelated" });

  await stage.run("gate clip write_file --agent unrelated");
  yield await redispatch("clipped", "purpose_exceeded", { agentId: "unrelated" });
  await stage.run("gate resume --agent unrelated");
  yield await redispatch("resumed", "allow", { agentId: "unrelated" });
  await sleep(idleUntilMs - Date.now());
  yield await redispatch("expired", "lease_expired", { agentId: "idle" });
}

type Dispatch = (name: string, expected: string, call?: { agentId?: string; tool?: string }) => Promise<Check>;

function dispatcher(stage: Stage, { client }: Sidecar): Dispatch {
  const describe = (verdict: string, written: boolean): string => `${verdict}, ${written ? "file written" : "no file"}`;
  return async (name, expected, call) => {
    const verdict = await client.admit({ agentId: "worker", tool: "write_file", ...call });
    if (verdict.decision === "allow") stage.write(`${name}.txt`, name);
    const written = unlessMissing(() => Deno.statSync(`${stage.dir}/${name}.txt`)) !== undefined;
    const found = describe(verdict.decision === "allow" ? "allow" : verdict.code, written);
    return { name, expected: describe(expected, expected === "allow"), found };
  };
}

async function startSidecar(stage: Stage): Promise<Sidecar> {
  const token = randomHex(32);
  const child = stage.spawn("gate serve --bind 127.0.0.1:0 --lease-ttl-secs 3600", { HEDDLE_TOKEN: token });
  const stop = (): Promise<void> => child[Symbol.asyncDispose]();
  const timer = setTimeout(stop, START_TIMEOUT_MS);
  const { value: line = "" } = await child.stdout.pipeThrough(new TextDecoderStream()).getReader().read();
  clearTimeout(timer);
  const address = /serve (\S+)/.exec(line)?.[1];
  if (address === undefined) {
    await stop();
    throw new Failure("drill_failed:fixture", `the sidecar did not start: ${await new Response(child.stderr).text()}`);
  }
  const client = new SidecarClient(parseAddress(address), { token });
  return { client, stop, [Symbol.asyncDispose]: () => client.close().then(stop) };
}
