import { processEnv } from "../../../host/paths.ts";
import type { JsonObject } from "../../../seal/json.ts";
import { celString, type Starter } from "../../policy/starter.ts";
import { type Host, PATH_KEYS, userDir } from "./hosts.ts";

// A backslash would be doubled by both JSON and CEL, so the patterns do without.
const START = "(^|[^[:alnum:]_.-])";
const END = "($|[^[:alnum:]_.-])";
const WORDS = "( +[^[:space:];&|]+)*";

/** A pattern, and words of which each match holds one. Looking for those first spares most calls the pattern's cost. */
interface Sign {
  words: string[];
  pattern: string;
}

/** What in a shell line is hard to undo, or leaves the machine. */
const RISKY: (Sign & { id: string; what: string })[] = [{
  id: "as-root",
  what: "a command that runs as root",
  words: ["sudo", "doas"],
  pattern: `${START}(sudo|doas)[[:blank:]]`,
}, {
  id: "git-risky",
  what: "a push, or a command that discards work",
  words: ["push", "clean", "--hard"],
  pattern: `${START}git( +-[^ ]+( +[^ -][^ ]*)?)* +(push|clean|reset${WORDS} +--hard)${END}`,
}, {
  id: "publish",
  what: "publishing",
  words: ["publish", "upload", "push"],
  pattern: `${START}(p?npm|yarn|bun|cargo|deno|poetry|uv|twine|gem|docker) +(publish|upload|push)${END}`,
}, {
  id: "pipe-to-shell",
  what: "piping text into a shell",
  words: ["|sh", " sh", "/sh", "bash", "zsh", "dash"],
  pattern: `(^|[^|])[|] *(/[a-z/]*/)?(ba|z|da)?sh${END}`,
}];
const REMOVES_OUTSIDE: Sign = {
  words: ["rm "],
  pattern: `${START}rm${WORDS} +["']?(/|~|[$][{]?HOME|([^[:space:];&|]*/)?[.][.])`,
};
const KEY_DIRS: Sign = { words: [".ssh", ".aws", ".gnupg"], pattern: `${START}[.](ssh|aws|gnupg)${END}` };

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
    rules: [...fileRules(host, root), ...shellRules(host, root), {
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
  const { writeTools, notebookTool, readTools, patchTool, notesDirs } = host;
  const roots = [root, "/tmp", ...notesDirs.map((dir) => `${userDir(host, processEnv)}/${dir}`)].map(celString);
  const outside = (path: string): string => `![cwd, ${roots.join(", ")}].exists(root, within(${path}, root))`;
  const reason = "A person must approve a write outside the project";
  const rules: Starter["rules"] = [{
    note: "cwd is the conversation's own directory.",
    value: {
      id: "write-outside",
      tools: patchTool === undefined ? [...writeTools] : [patchTool],
      review: patchTool === undefined ? outside("args.file_path") : `args.file_paths.exists(path, ${outside("path")})`,
      reason,
    },
  }];
  if (notebookTool !== undefined) {
    const review = outside("args.notebook_path");
    rules.push({ value: { id: "notebook-outside", tools: [notebookTool], review, reason } });
  }
  if (readTools.length === 0) return rules;
  const namesKeys = `[${PATH_KEYS.map(celString).join(", ")}].exists(key, ${
    holds("args[?key].orValue('')", KEY_DIRS)
  })`;
  return [...rules, noKeys("no-keys", [...readTools, ...writeTools], namesKeys)];
}

function shellRules({ shellTools }: Host, root: string): Starter["rules"] {
  const tools = [...shellTools];
  // Claude Code's Monitor can watch a socket in place of a command.
  const line = "args.?command.orValue('')";
  const risky = RISKY.map(({ id, what, ...sign }, at) => ({
    note: at === 0
      ? "These go by the text alone: they catch a slip, not a disguise. A pattern is tried only if one of its words is there."
      : undefined,
    value: { id, tools, review: holds(line, sign), reason: `A person must approve ${what}` },
  }));
  // A pattern cannot say "but for these", so paths that are the agent's own are made relative first.
  const relative = [root, "/tmp"].reduce((text, dir) => `${text}.split(${celString(`${dir}/`)}).join('./')`, line);
  const reason = "A person must approve removing what is outside the project";
  const removing = { value: { id: "remove-outside", tools, review: holds(line, REMOVES_OUTSIDE, relative), reason } };
  return [noKeys("no-keys-in-shell", tools, holds(line, KEY_DIRS)), ...risky, removing, {
    note: "Stricter: only these programs, and no variables or redirects.",
    isOff: true,
    value: {
      id: "known-commands",
      tools,
      require: "commands(args.command).all(c, c[0] in ['git', 'ls', 'cat', 'grep', 'npm'])",
    },
  }];
}

function noKeys(id: string, tools: string[], deny: string): Starter["rules"][number] {
  return { value: { id, tools, deny, reason: "Private keys stay with the user" } };
}

function holds(text: string, { words, pattern }: Sign, matched: string = text): string {
  const hasWord = `[${words.map(celString).join(", ")}].exists(word, ${text}.contains(word))`;
  return `${hasWord} && ${matched}.matches(${celString(pattern)})`;
}
