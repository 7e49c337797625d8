import { defaultAddress, parseAddress } from "../../gate/adapters/sidecar/address.ts";
import { secretFromEnv, SidecarClient } from "../../gate/adapters/sidecar/sidecar_client.ts";
import { sleep } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import { gateVariable } from "../../host/gate_variables.ts";
import { quipuClient } from "../../quipu/server/quipu_client.ts";
import { chooseDestination, EMBEDDED, embeddedDir } from "../../shuttle/graph/destination.ts";
import { settingsFrom } from "../../shuttle/shuttle.ts";
import { type CheckResult, type DoctorContext, exists, failure, passed, quoted, TIMEOUT_MS, warning } from "./check.ts";

/** Checks that the named sidecar, or the one at the default socket, answers and accepts this environment's token. */
export async function* checkSidecar({ env, sidecar }: DoctorContext): AsyncGenerator<CheckResult> {
  const named = sidecar ?? gateVariable("SOCK", env);
  const where = named ?? defaultAddress(env);
  const address = parseAddress(where);
  if (named === undefined && !("path" in address && exists(address.path))) {
    return yield passed("none at the default socket; name any other with --serve-sock");
  }
  const secret = secretFromEnv();
  const isAnonymous = "token" in secret && !secret.token;
  const client = new SidecarClient(address, secret);
  // A sidecar authenticates before it routes, so a request for a missing route tests the token with no side effect.
  const { code, message } = await client.post("/no-such-route", {}).then(() => ({ code: "", message: "" }), refusal);
  await client.close();
  const at = `the sidecar at ${where}`;
  if (code === "not_found" && isAnonymous) {
    yield warning(`${at} treats every caller as the operator`, "restart it without --legacy-unauthenticated-unix");
  } else if (code === "not_found") yield passed(`${at} accepts HEDDLE_TOKEN`);
  else if (code === "forbidden" || (code === "unauthorized" && isAnonymous)) yield passed(`${at} answers`);
  else if (code === "unauthorized") {
    yield failure(`${at} refuses HEDDLE_TOKEN`, "use the token that it was started with, or its operator.token");
  } else {
    const fix = `start it: heddle gate serve --bind ${quoted(where)}`;
    yield failure(message || `something other than a sidecar answers at ${where}`, fix);
  }
}

function refusal(error: unknown): Failure {
  if (error instanceof Failure) return error;
  throw error;
}

/** Checks that the quipu server that `export` would write to, if there is one, answers. */
export async function* checkQuipu({ env }: DoctorContext): AsyncGenerator<CheckResult> {
  const { stateDir } = settingsFrom(env);
  const destination = chooseDestination({ stateDir, env });
  if (destination === EMBEDDED) return yield passed(`not needed: export goes to the graph in ${embeddedDir(stateDir)}`);
  // Use the shortest retry backoff: an export can wait out an outage, but a person is waiting for this answer.
  const client = quipuClient(destination, (name) => name === "HEDDLE_QUIPU_BACKOFF_MS" ? "1" : env(name));
  const timer = new AbortController();
  const answer = await Promise.race([
    client.call("/graphs").then(() => "fine" as const, refusal),
    sleep(TIMEOUT_MS, timer.signal),
  ]).finally(() => timer.abort());
  if (answer === "fine") return yield passed(`${destination} answers; only an export shows whether it accepts writes`);
  yield failure(
    answer?.message ?? `${destination} gave no answer in ${TIMEOUT_MS / 1000} s`,
    "start that server, name another in QUIPU_SERVER, or go without one: heddle export --to embedded",
  );
}
