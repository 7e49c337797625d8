import { proofText } from "../../model/statement.ts";
import type { Desk } from "../../reviews/desk.ts";
import type { KeyHolder } from "../../reviews/sign_answers.ts";
import { parseAddress } from "./address.ts";
import { SidecarClient } from "./sidecar_client.ts";

/**
 * Returns a {@link Desk} that works through a sidecar. It sends no secret: each request is signed with the approver's
 * key.
 * @throws {Failure} `bind_refused` for an address that is not local.
 */
export function remoteDesk(address: string, { approver, key }: KeyHolder): Desk & AsyncDisposable {
  const client = new SidecarClient(parseAddress(address), { token: undefined });
  async function ask<T>(operation: keyof Desk, input: unknown): Promise<T> {
    const challenge = String((await client.post("/approver/challenge", {})).result);
    const proof = {
      approver,
      key: key.publicKey,
      challenge,
      signature: await key.sign(proofText(approver, challenge)),
    };
    // Each route returns what the desk's method of that name does.
    return ((await client.post(`/approver/${operation}`, { proof, input })).result ?? undefined) as T;
  }
  return {
    ids: (query = {}) => ask("ids", query),
    review: (id) => ask("review", id),
    turn: () => ask("turn", null),
    submit: (answers) => ask("submit", answers),
    pause: (agentId) => ask("pause", agentId),
    [Symbol.asyncDispose]: () => client.close(),
  };
}
