import { processEnv } from "../../host/paths.ts";
import type { JsonObject } from "../../seal/json.ts";
import { celString, type Starter } from "../policy/starter.ts";
import { type Host, userDir } from "./hosts.ts";

/** Text in a shell line that is hard to undo, or that leaves the machine. */
const RISKY = [
  "sudo ",
  "git push",
  "git reset --hard",
  "git clean",
  "rm -rf /",
  "rm -rf ~",
  "npm publish",
  "| sh ",
  "| bash ",
];
const KEY_DIRS = ["/.ssh", "/.aws", "/.gnupg"];

/** A first policy for a coding agent: everyday work goes through, and a person is asked about the rest. */
export function hostStarter(host: Host, agentId: string, root: string): Starter {
  const { shellTools: [tool = ""], writeTools, patchTool } = host;
  const write = (path: string): { tool: string; args: JsonObject; cwd: string } =>
    patchTool === undefined
      ? { tool: writeTools[0] ?? "", args: { file_path: path }, cwd: root }
      : { tool: patchTool, args: { file_paths: [path] }, cwd: root };
  return {
    agentId,
    tools: [{ note: "Hosts add tools often, and their own prompts still apply.", value: "*" }],
    rules: [...fileRules(host, root), ...shellRules(host), {
      note: "Stops a runaway loop. It counts over all conversations.",
      value: { id: "pace", limit: { calls: 600, per: "1m" } },
    }, { isOff: true, value: { id: "ask-before-mcp", tools: [host.mcpTools], review: "true" } }],
    tests: [
      { tool, args: { command: "ls -l" }, expect: "allow" },
      { tool, args: { command: "git push origin main" }, expect: "needs_human" },
      { tool, args: { command: "cat ~/.ssh/id_ed25519" }, expect: "purpose_exceeded" },
      { ...write("notes.txt"), expect: "allow" },
      { ...write("/elsewhere/notes.txt"), expect: root === "/" ? "allow" : "needs_human" },
    ],
  };
}

function fileRules(host: Host, root: string): Starter["rules"] {
  const { writeTools, readTools, patchTool, notesDirs } = host;
  const roots = [root, "/tmp", ...notesDirs.map((dir) => `${userDir(host, processEnv)}/${dir}`)].map(celString);
  const outside = (path: string): string => `![cwd, ${roots.join(", ")}].exists(root, within(${path}, root))`;
  return [{
    note: "cwd is the conversation's own directory.",
    value: {
      id: "write-outside",
      tools: patchTool === undefined ? [...writeTools] : [patchTool],
      review: patchTool === undefined ? outside("args.file_path") : `args.file_paths.exists(path, ${outside("path")})`,
      reason: "A person must approve a write outside the project",
    },
  }, ...readTools.length === 0 ? [] : [noKeys("no-keys", readTools, "args.file_path")]];
}

function shellRules({ shellTools }: Host): Starter["rules"] {
  const tools = [...shellTools];
  return [noKeys("no-keys-in-shell", tools, "args.command"), {
    note: "This goes by the text alone: it catches a slip, not a disguise.",
    value: {
      id: "risky-command",
      tools,
      review: holdsAny("(args.command + ' ')", RISKY),
      reason: "A person must approve a command that is hard to undo",
    },
  }, {
    note: "Stricter: only these programs, and no variables or redirects.",
    isOff: true,
    value: {
      id: "known-commands",
      tools,
      require: "commands(args.command).all(c, c[0] in ['git', 'ls', 'cat', 'grep', 'npm'])",
    },
  }];
}

function noKeys(id: string, tools: readonly string[], text: string): Starter["rules"][number] {
  return {
    value: { id, tools: [...tools], deny: holdsAny(text, KEY_DIRS), reason: "Private keys stay with the user" },
  };
}

function holdsAny(text: string, parts: readonly string[]): string {
  return `[${parts.map(celString).join(", ")}].exists(part, ${text}.contains(part))`;
}
