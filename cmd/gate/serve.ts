import { serve } from "../../app/serve.ts";
import { defaultAddress, formatAddress, parseAddress } from "../../gate/adapters/sidecar/address.ts";
import { tokenFromFile } from "../../gate/adapters/sidecar/operator_token.ts";
import { gateVariable } from "../../host/gate_variables.ts";
import { print } from "../../host/output.ts";
import { parentOf } from "../../host/paths.ts";
import { stopSignal } from "../../host/process_group.ts";
import { defineCommand, UsageError } from "../command.ts";
import { optional, text, toggle } from "../flags.ts";
import { leaseFlags, openGateFor } from "./common.ts";

export default defineCommand({
  brief: "Run the sidecar: the gate over HTTP, on a Unix socket or a loopback port",
  details: "The operator's token is HEDDLE_TOKEN. Without it, one is kept in a file in the state directory.",
  examples: ["serve", "serve --bind 127.0.0.1:9782", "serve --bind /run/heddle/gate.sock --any-user"],
  flags: {
    bind: optional(text("ADDRESS", "A socket path, 127.0.0.1:PORT or [::1]:PORT")),
    anyUser: toggle("Let other OS users reach the socket. Each request still needs a credential or the token"),
    legacyUnauthenticatedUnix: toggle("On a socket, need no token until a credential has been issued"),
    ...leaseFlags,
  },
  async run(values, { name }) {
    const { anyUser } = values;
    if (anyUser && values.legacyUnauthenticatedUnix) {
      throw new UsageError("--any-user with --legacy-unauthenticated-unix would make every user the operator");
    }
    const address = parseAddress(values.bind ?? defaultAddress());
    await using gate = await openGateFor(values);
    const given = gateVariable("TOKEN")?.trim() || undefined;
    const anonymous = values.legacyUnauthenticatedUnix && "path" in address;
    const tokenPath = given !== undefined || anonymous ? undefined : `${parentOf(gate.settings.dbPath)}/operator.token`;
    const token = tokenPath === undefined ? given : tokenFromFile(tokenPath);
    using stop = stopSignal();
    const listener = await serve(gate, { address, token, anyUser });
    print(`${name} serve ${formatAddress(listener.address)}`);
    if (tokenPath !== undefined) print(`${name} token ${tokenPath}`);
    if (!stop.signal.aborted) await new Promise((resolve) => stop.signal.addEventListener("abort", resolve));
    await listener.drain();
  },
});
