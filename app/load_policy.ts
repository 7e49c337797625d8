import { type ParsedPolicy, readPolicy } from "../gate/policy/parse_policy.ts";
import type { PinOptions } from "./join/pin_workflows.ts";

/**
 * Reads a policy file, and looks up any workflows that it names.
 * @throws {Failure} `bad_request`, with the place of each mistake.
 */
export async function loadPolicy(path: string, options?: PinOptions): Promise<ParsedPolicy & { warnings: string[] }> {
  return await withWorkflows(await readPolicy(path), options);
}

/** As {@link loadPolicy}, for a file that has been read. */
export async function withWorkflows(policy: ParsedPolicy, options?: PinOptions): ReturnType<typeof loadPolicy> {
  if (!Object.values(policy.file.agents).some(({ workflows }) => workflows?.length)) return { ...policy, warnings: [] };
  return await (await import("./join/pin_workflows.ts")).pinWorkflows(policy, options);
}
