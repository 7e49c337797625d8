import { Failure } from "../../host/failure.ts";
import { print, printable } from "../../host/output.ts";
import { processEnv } from "../../host/paths.ts";
import { readInput } from "../../host/read_input.ts";
import { embeddedGraph } from "../../quipu/embedded/embedded_graph.ts";
import { checkedIri } from "../../quipu/iri.ts";
import { chooseDestination, EMBEDDED, embeddedDir } from "../../shuttle/graph/destination.ts";
import { readKeysFile, registerKeys } from "../../shuttle/graph/register_keys.ts";
import { MAX_KEYS_FILE_BYTES } from "../../shuttle/keys/parse_registrations.ts";
import { settingsFrom } from "../../shuttle/shuttle.ts";
import { defineCommand } from "../command.ts";
import { text, toggle } from "../flags.ts";
import { graphFlags, identityFlag, surroundingsOf } from "./graph_target.ts";

export default defineCommand({
  brief: "Tell the embedded graph whose keys these are",
  details: "verify trusts these keys and no others, so read the file first. Nothing else ever registers a key.",
  examples: ["keys register keys.ttl", "keys register --revoke stolen.ttl"],
  args: { file: text("FILE", "What keys init, keys rotate or keys list --json printed") },
  flags: {
    ...graphFlags,
    identityGraph: identityFlag,
    revoke: toggle("Take these keys out, so that nothing that they signed verifies"),
  },
  run(values, call) {
    const { stateDir, namespace } = settingsFrom(processEnv);
    const identityIri = checkedIri(values.identityGraph);
    const destination = chooseDestination(surroundingsOf(values, call));
    if (destination !== EMBEDDED) {
      throw new Failure(
        "bad_request",
        `keys on ${destination} are for its operator to register, by loading their Turtle into <${identityIri}>. ` +
          "For the embedded graph, add --to embedded",
      );
    }
    const keys = readKeysFile({ text: readInput(values.file, MAX_KEYS_FILE_BYTES), name: values.file }, namespace);
    using graph = embeddedGraph(embeddedDir(stateDir), processEnv);
    registerKeys(graph, keys, { identityIri, revoke: values.revoke });
    for (const { agent, key, attests = ["every workflow"], retiredAtSeq } of keys.registrations) {
      const scope = `attesting ${attests.join(", ")}${retiredAtSeq === undefined ? "" : ` before seq ${retiredAtSeq}`}`;
      print(printable(values.revoke ? `revoked ${key} of '${agent}'` : `registered ${key} for '${agent}', ${scope}`));
    }
  },
});
