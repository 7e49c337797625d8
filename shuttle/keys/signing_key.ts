import { Failure } from "../../host/failure.ts";
import type { SigningKey } from "../../seal/ed25519.ts";
import { ensureKeyFile, readKeyFile } from "../../seal/key_file.ts";
import type { RunLog } from "../log/run_log.ts";
import { OPERATOR } from "../model/key_record.ts";
import { checkName } from "../model/names.ts";
import type { Shuttle } from "../shuttle.ts";
import { publishedKeysOf, publishKey } from "./published_keys.ts";
import { readRotations } from "./rotations.ts";

export { OPERATOR };

/** Replaces `/` in the name of a key file. No agent's name can contain it, so no two agents share a file. */
const SLASH = "^";

/** Where an agent's private key is kept. */
export function keyPath(keyDir: string, agent: string): string {
  return `${keyDir}/${agent === OPERATOR ? agent : agent.replaceAll("/", SLASH)}.pk8`;
}

/** The agent whose key file has this name, less its suffix. */
export function agentOfKeyFile(stem: string): string {
  return stem.replaceAll(SLASH, "/");
}

/**
 * Returns the keys that an agent may sign with now, according to the log. `""` stands for a key that signed without a
 * seal.
 */
export async function keysInUse(log: RunLog, agent: string): Promise<string[]> {
  const rotated = readRotations(log).get(agent)?.at(-1)?.key;
  if (rotated !== undefined) return [rotated];
  const signed = (await log.signers(agent)).map(({ key }) => key);
  return signed.some(Boolean) ? signed : [...signed, ...await publishedKeysOf(log, agent)];
}

/**
 * Loads the key that an agent signs with, making one only if the agent has never signed.
 * `restrictedStep` names a step with `by` or `not_by`, for which a key made on the spot would prove nothing.
 * @throws {Failure} when the key is missing, or is not the one that the log knows.
 */
export async function signingKey(shuttle: Shuttle, agent: string, restrictedStep?: string): Promise<SigningKey> {
  checkName("agent", agent);
  const { keyDir, requireExistingKeys } = shuttle.settings;
  const path = keyPath(keyDir, agent);
  const inUse = await keysInUse(shuttle.log, agent);
  const key = await readKeyFile(path, { strict: requireExistingKeys });
  const advice = `put the right key there, or replace it with \`keys rotate ${agent}\``;
  const published = async (first: SigningKey): Promise<SigningKey> => {
    await publishKey(shuttle.log, { agent, key: first.publicKey });
    return first;
  };
  if (key !== undefined) {
    refuseOtherCase(path);
    if (inUse.includes(key.publicKey)) return key;
    if (inUse.every((known) => known === "")) return await published(key);
    throw new Failure("bad_key", `${path} is not the key that '${agent}' signs with in this log; ${advice}`);
  }
  if (requireExistingKeys) throw new Failure("no_key", `cannot load the existing signing key: there is no ${path}`);
  if (inUse.length > 0 && shuttle.log.shared) {
    throw new Failure(
      "no_key",
      `'${agent}' has signed before or made a key, but ${path} is missing; sign on the host that has it, or ${advice}`,
    );
  }
  if (inUse.length > 0) throw new Failure("no_key", `'${agent}' has signed before, but ${path} is missing; ${advice}`);
  if (restrictedStep === undefined) return await published(await ensureKeyFile(path));
  throw new Failure(
    "no_key",
    `step '${restrictedStep}' restricts who takes it, and '${agent}' has no key; make one with \`keys init ${agent}\``,
  );
}

/**
 * Refuses a key file whose stored name differs in case from `path`. macOS and Windows ignore the case of file names, so
 * there 'Alice' would sign with the key of 'alice'.
 */
export function refuseOtherCase(path: string): void {
  const [asked = "", stored = ""] = [path, Deno.realPathSync(path)].map((full) => full.split(/[/\\]/).at(-1));
  if (asked === stored || asked.toLowerCase() !== stored.toLowerCase()) return;
  throw new Failure(
    "bad_key",
    `${path} is another agent's key, ${stored}; choose a name that differs in more than case`,
  );
}
