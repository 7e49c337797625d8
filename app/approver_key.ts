import type { KeyHolder } from "../gate/reviews/sign_answers.ts";
import { Failure } from "../host/failure.ts";
import { type Env, processEnv } from "../host/paths.ts";
import { readKeyFile } from "../seal/key_file.ts";
import { keyPath } from "../shuttle/keys/signing_key.ts";
import { checkName } from "../shuttle/model/names.ts";
import { settingsFrom } from "../shuttle/shuttle.ts";

/**
 * Loads the key that `keys init` created for an approver. It never creates one.
 * @throws {Failure} `no_key` when there is none; `bad_key` when another user could read it.
 */
export async function keyHolder(approver: string, env: Env = processEnv): Promise<KeyHolder> {
  checkName("agent", approver);
  const path = keyPath(settingsFrom(env).keyDir, approver);
  const key = await readKeyFile(path, { strict: true });
  if (key !== undefined) return { approver, key };
  const advice = `make one with \`heddle keys init ${approver}\`, and list it under 'approvers' in the policy file`;
  throw new Failure("no_key", `there is no key for '${approver}' at ${path}; ${advice}`);
}
