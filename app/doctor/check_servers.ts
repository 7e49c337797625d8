import { defaultAddress, parseAddress } from "../../gate/adapters/sidecar/address.ts";
import { secretFromEnv, SidecarClient } from "../../gate/adapters/sidecar/sidecar_client.ts";
import { sleep } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import { gateVariable } from "../../host/gate_variables.ts";
import { quipuClient } from "../../quipu/server/quipu_client.ts";
import { chooseDestination, EMBEDDED, embeddedDir } from "../../shuttle/graph/destination.ts";
import { settingsFrom } from "../../shuttle/shuttle.ts";
import { ANSWER_MS, exists, failure, passed, type Patient, quoted, type Sign, warning } from "./check.ts";

/** Asks the sidecar that is named, or whose socket is in the default place, whether it knows us. */
export async function* checkSidecar({ env, sidecar }: Patient): AsyncGenerator<Sign> {
  const named = sidecar ?? gateVariable("SOCK", env);
  const where = named ?? defaultAddress(env);
  const address = parseAddress(where);
  if (named === undefined && !("path" in address && exists(address.path))) {
    return yield passed("none at the default socket; name any other with --serve-sock");
  }
  const secret = secretFromEnv();
  const isAnonymous = "token" in secret && !secret.token;
  const client = new SidecarClient(address, secret);
  // A sidecar checks the caller before the route, so its refusal of one that does not exist tells all and does nothing.
  const { code, message } = await client.post("/no-such-route", {}).then(() => ({ code: "", message: "" }), refusal);
  await client.close();
  const at = `the sidecar at ${where}`;
  if (code === "not_found" && isAnonymous) {
    yield warning(`${at} takes anyone for the operator`, "restart it without --legacy-unauthenticated-unix");
  } else if (code === "not_found") yield passed(`${at} takes HEDDLE_TOKEN`);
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

/** Asks the server that `export` would write to, if it is one, whether it is a quipu that will do. */
export async function* checkQuipu({ env }: Patient): AsyncGenerator<Sign> {
  const { stateDir } = settingsFrom(env);
  const destination = chooseDestination({ stateDir, env });
  if (destination === EMBEDDED) return yield passed(`not needed: export goes to the graph in ${embeddedDir(stateDir)}`);
  // An export waits out an outage; a person is waiting for this answer.
  const client = quipuClient(destination, (name) => name === "HEDDLE_QUIPU_BACKOFF_MS" ? "1" : env(name));
  const timer = new AbortController();
  const answer = await Promise.race([
    client.call("/graphs").then(() => "fine" as const, refusal),
    sleep(ANSWER_MS, timer.signal),
  ]).finally(() => timer.abort());
  if (answer === "fine") return yield passed(`${destination} answers; only an export shows whether it takes writes`);
  yield failure(
    answer?.message ?? `${destination} gave no answer in ${ANSWER_MS / 1000} s`,
    "start that server, name another in QUIPU_SERVER, or go without one: heddle export --to embedded",
  );
}
