import { changedFiles, originalOf, restoreFile } from "../../app/setup/change_record.ts";
import { serversIn, withoutProxies } from "../../gate/adapters/mcp/host_config.ts";
import { print, printable } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { configFile, readConfig } from "./mcp_config.ts";

export default defineCommand({
  brief: "Take the servers of an MCP configuration out from behind the proxy",
  details: "The file is restored exactly, unless it has been edited since. The servers' agents stay in the policy.",
  examples: ["unwrap .mcp.json"],
  args: { file: configFile },
  run(values) {
    const file = readConfig(values.file);
    const wrapped = serversIn(file).filter(({ wrappedAs }) => wrappedAs);
    if (wrapped.length === 0) return print(printable(`no wrapped server in ${file.path}`));
    const changed = changedFiles().find(({ path }) => path === file.path);
    const original = changed && originalOf(changed);
    // The original has wrapped servers of its own if it was wrapped on another machine.
    const isPlain = original && !/"--agent",\s*"[^"]+\/mcp\./.test(original);
    restoreFile(file.path, isPlain ? original : withoutProxies(file));
    for (const { key } of wrapped) print(printable(`${key}: unwrapped`));
  },
});
