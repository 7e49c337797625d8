import { printLines } from "../../host/output.ts";
import { text } from "../flags.ts";
import { verb } from "../verb.ts";
import { candidates } from "./candidates.ts";

export default verb({
  brief: "List what may end a command line; the scripts call this",
  examples: ["completions next -- heddle gate pa"],
  rest: text("WORD", "The line's words after --, the unfinished one last"),
  async run(_, { rest }) {
    await printLines((await candidates(rest)).map((candidate) => candidate.join("\t")));
  },
});
