// `credential` and `supervisor` have the same three commands, each over its own scopes.
import {
  checkCredentialRequest,
  type CredentialScope,
  issueCredential,
  MONITOR,
  newSecret,
  revokeCredential,
} from "../../gate/controls/credentials.ts";
import { Failure, messageOf } from "../../host/failure.ts";
import { print, printJson, printLines } from "../../host/output.ts";
import { writePrivate } from "../../host/private_files.ts";
import { type Command, defineCommand, UsageError } from "../command.ts";
import { choice, integer, jsonFlag, optional, text, withDefault } from "../flags.ts";
import { agentFlags, control, gateFlags, openGateFor, readGateFor } from "./common.ts";

const SCOPES = { credential: ["admission", "lineage", "monitor"], supervisor: ["supervisor"] } satisfies Record<
  string,
  CredentialScope[]
>;

/** The group that the commands belong to. */
export type Family = keyof typeof SCOPES;

/** Returns a group's `issue` command. */
export function issueCommand(family: Family): Command {
  const scopes: CredentialScope[] = SCOPES[family];
  return defineCommand({
    brief: "Make a secret and write it to a new file",
    details: family === "supervisor"
      ? "It can only renew one supervised root."
      : "An admission credential asks for one agent's calls and takes its workflow steps, for up to a day. A lineage " +
        "credential may last for years, and takes no steps, but can register descendants and ask for their calls. " +
        "A monitor credential has no agent, may last for years, and can only read /metrics.",
    examples: [`${family} issue --agent worker --id worker-1 --out worker.secret`],
    flags: {
      ...agentFlags,
      agent: optional(agentFlags.agent),
      id: text("ID", "A name for it, never used before"),
      out: text("FILE", "Where the secret goes"),
      ttlSecs: withDefault(integer("How long it lasts, in seconds"), "3600"),
      scope: withDefault(choice(scopes, "What it can do"), scopes[0] ?? ""),
    },
    async run(values) {
      const { id, agent, scope, ttlSecs, out } = values;
      if ((scope === "monitor") !== (agent === undefined)) {
        throw new UsageError(
          agent === undefined ? "--agent is required" : "a monitor credential has no agent; leave out --agent",
        );
      }
      const agentId = agent ?? MONITOR;
      const request = { id, agentId, scope, ttlSecs };
      await using gate = await openGateFor(values);
      checkCredentialRequest(request);
      const secret = newSecret(scope);
      writeSecret(out, secret);
      const expiresAt = await gate.control((ledger) => issueCredential(ledger, request, secret)).catch((error) => {
        Deno.removeSync(out);
        throw error;
      });
      print(`${family}=${id} agent=${agentId} expires_at=${expiresAt}`);
    },
  });
}

/** Returns a group's `revoke` command. */
export function revokeCommand(family: Family): Command {
  return defineCommand({
    brief: "Revoke a secret, from the next request on",
    examples: [`${family} revoke --id worker-1`],
    flags: { id: text("ID", "Its name"), ...gateFlags },
    async run(values, { name }) {
      await control(values, (ledger) => revokeCredential(ledger, values.id, SCOPES[family]));
      print(`${name} ${family} revoked ${values.id}`);
    },
  });
}

/** Returns a group's `list` command. */
export function listCommand(family: Family): Command {
  const scopes: CredentialScope[] = SCOPES[family];
  return defineCommand({
    brief: "List what has been issued, without the secrets",
    examples: [`${family} list`],
    flags: { json: jsonFlag, ...gateFlags },
    async run(values) {
      await using gate = await readGateFor(values, { orEmpty: true });
      const rows = (await Array.fromAsync(gate.reports.rows("credential"))).filter(({ scope }) =>
        scopes.includes(scope)
      )
        .map(({ id, agentId, scope, expiresAt, revokedAt = null }) => (
          { id, agent_id: agentId, scope, expires_at: expiresAt, revoked_at: revokedAt }
        ));
      if (values.json) return printJson(rows);
      await printLines(
        rows.map((row) =>
          `${family}=${row.id} agent=${row.agent_id} expires_at=${row.expires_at} revoked_at=${row.revoked_at ?? "-"}` +
          (row.scope === scopes[0] ? "" : ` scope=${row.scope}`)
        ),
      );
    },
  });
}

function writeSecret(path: string, secret: string): void {
  try {
    writePrivate(path, secret);
  } catch (error) {
    const why = error instanceof Deno.errors.AlreadyExists ? "it exists" : messageOf(error);
    throw new Failure("export_refused:credential_file", `cannot write the secret to '${path}': ${why}`);
  }
}
