import { operatorLink, SIGN_IN_SECS } from "../app/console/links.ts";
import { parseOrigin } from "../gate/reviews/console_address.ts";
import { hint, print } from "../host/output.ts";
import { processEnv } from "../host/paths.ts";
import { stopSignal } from "../host/process_group.ts";
import { defineCommand } from "./command.ts";
import { originFlag, requireOrigin } from "./console_origin.ts";
import { integer, toggle, withDefault } from "./flags.ts";
import { readGateFor } from "./gate/common.ts";

export default defineCommand({
  brief: "Serve a web page for approvals, activity, agents and runs",
  details: "It listens on loopback only. Passkeys belong to one origin, so keep the same --port or --origin.",
  examples: ["console", "console --origin https://heddle.example.com", "console --link"],
  failureExit: 1,
  flags: {
    port: withDefault(integer("The loopback port", 0, 65_535), "9783"),
    origin: originFlag,
    link: toggle("Only print a new sign-in link, for a console that is running"),
  },
  async run(values, { name }) {
    const advice = `The link signs one browser in as the operator, within ${SIGN_IN_SECS / 60} minutes.`;
    if (values.link) {
      print(operatorLink(requireOrigin(values.origin)));
      return hint(advice);
    }
    const given = values.origin ?? processEnv("HEDDLE_CONSOLE");
    const origin = given === undefined ? undefined : parseOrigin(given);
    await using gate = await readGateFor({});
    using stop = stopSignal();
    const { serveConsole } = await import("../app/console/serve_console.ts");
    await using served = await serveConsole(gate, { port: values.port, origin });
    print(`${name} console ${served.origin} on 127.0.0.1:${served.port}`);
    print(operatorLink(served.origin));
    hint(`${advice} \`${name} console --link\` prints another.`);
    if (!stop.signal.aborted) await new Promise((resolve) => stop.signal.addEventListener("abort", resolve));
  },
});
