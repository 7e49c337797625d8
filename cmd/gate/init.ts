import { hostStarter } from "../../gate/hooks/host_starter.ts";
import { HOST_NAMES, HOSTS } from "../../gate/hooks/hosts.ts";
import { defaultStarter, STARTER_FILE, writeStarter } from "../../gate/policy/starter.ts";
import { requireToken } from "../../gate/token.ts";
import { hint, print, printable } from "../../host/output.ts";
import { choice, optional, text, withDefault } from "../flags.ts";
import { verb } from "../verb.ts";

export default verb({
  brief: "Write a short, safe policy file to start from",
  details: "It confines one agent to the current directory. It replaces no file, and does nothing until it is applied.",
  examples: ["init", "init policy.jsonc --agent reviewer", "init --host claude-code"],
  flags: {
    agent: withDefault(text("ID", "The agent that the file is about"), "coder"),
    host: optional(choice(HOST_NAMES, "Write it for the built-in tools of this coding agent")),
  },
  args: { file: withDefault(text("FILE", "Where to write"), STARTER_FILE) },
  run({ agent, file, host }, { prefix }) {
    requireToken("agent id", agent);
    const starter = host === undefined
      ? defaultStarter(agent, Deno.cwd())
      : hostStarter(HOSTS[host], agent, Deno.cwd());
    writeStarter(file, starter, prefix);
    print(printable(`wrote ${file}`));
    hint(printable(`Read it, then run: ${prefix} apply ${file}`));
    if (host !== undefined) hint(`And then: ${prefix} hook install --host ${host} --agent ${agent}`);
  },
});
