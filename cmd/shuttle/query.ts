import { Failure } from "../../host/failure.ts";
import { print, printJson, printLines } from "../../host/output.ts";
import { processEnv } from "../../host/paths.ts";
import { readInput } from "../../host/read_input.ts";
import { chooseWindows, windowNames } from "../../quipu/windows.ts";
import { defineCommand } from "../command.ts";
import { jsonFlag, list, optional, text, toggle } from "../flags.ts";
import { graphFlags, identityFlag, targetFor } from "./graph_target.ts";
import { csvLines, tableLines } from "./query_rows.ts";

/** The largest query that a quipu server accepts. */
const MAX_QUERY_BYTES = 1 << 20;

export default defineCommand({
  brief: "Ask the graph a question in SPARQL",
  details: "It reads every window and the identity graph, unless it has its own FROM.\n" +
    "The prefixes aegis:, prov:, rdf: and xsd: are declared.",
  examples: [
    "query 'SELECT ?run ?workflow { ?run aegis:runOf ?workflow }'",
    "query --file window_closeout.rq --window 2026-08 --csv",
  ],
  args: { sparql: optional(text("SPARQL", "A SELECT, ASK, CONSTRUCT or DESCRIBE query")) },
  flags: {
    ...graphFlags,
    file: optional(text("FILE", "Read the query from a file")),
    window: optional({ ...list("Read only these windows"), placeholder: "YYYY-MM,..." }),
    open: toggle("Leave out frozen windows"),
    identityGraph: identityFlag,
    json: jsonFlag,
    csv: toggle("Print CSV"),
  },
  async run(values, call) {
    const { sparql, file, window: months, open, json, csv } = values;
    if ((sparql === undefined) === (file === undefined)) {
      throw new Failure("bad_request", "give the query either as one argument or with --file");
    }
    if (json && csv) throw new Failure("bad_request", "choose one of --json and --csv");
    const query = sparql ?? readInput(file ?? "", MAX_QUERY_BYTES);
    using target = await targetFor(values, call);
    const { base } = windowNames(processEnv);
    const windows = await target.graph.windows();
    const chosen = chooseWindows(windows, { months, open });
    await target.graph.checkReadable(chosen.filter((month) => windows.get(month) === "frozen"));
    const answer = await target.graph.query(query, [...chosen.map((month) => base + month), values.identityGraph]);
    if (json) printJson(answer);
    else if ("result" in answer) print(String(answer.result));
    else await printLines((csv ? csvLines : tableLines)(answer));
  },
});
