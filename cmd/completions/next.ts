import { printLines } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { text } from "../flags.ts";
import { candidates } from "./candidates.ts";

export default defineCommand({
  brief: "List the completions of a command line; the shell scripts call this",
  examples: ["completions next -- heddle gate pa"],
  rest: text("WORD", "The line's words after --, the unfinished one last"),
  async run(_, { rest }) {
    await printLines((await candidates(rest)).map((candidate) => candidate.join("\t")));
  },
});
