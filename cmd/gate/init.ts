import { defaultStarter, STARTER_FILE, writeStarter } from "../../gate/policy/starter.ts";
import { requireToken } from "../../gate/token.ts";
import { hint, print, printable } from "../../host/output.ts";
import { text, withDefault } from "../flags.ts";
import { verb } from "../verb.ts";

export default verb({
  brief: "Write a short, safe policy file to start from",
  details: "It confines one agent to the current directory. It replaces no file, and does nothing until it is applied.",
  examples: ["init", "init policy.jsonc --agent reviewer"],
  flags: { agent: withDefault(text("ID", "The agent that the file is about"), "coder") },
  args: { file: withDefault(text("FILE", "Where to write"), STARTER_FILE) },
  run({ agent, file }, { prefix }) {
    requireToken("agent id", agent);
    writeStarter(file, defaultStarter(agent, Deno.cwd()), prefix);
    print(printable(`wrote ${file}`));
    hint(printable(`Read it, then run: ${prefix} apply ${file}`));
  },
});
