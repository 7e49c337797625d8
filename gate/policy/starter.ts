import { Failure } from "../../host/failure.ts";
import { printable } from "../../host/output.ts";
import { absolute, defaultDir, expandHome, processEnv } from "../../host/paths.ts";
import { appendLines } from "./append_lines.ts";
import type { AgentEntry, PolicyTest, RuleEntry } from "./policy_schema.ts";

/** A tool or a rule in a starter policy. */
export interface StarterItem<T> {
  value: T;
  /** A comment above it. */
  note?: string;
  /** Whether it is written as a comment, for a person to switch on. */
  isOff?: boolean;
}

/** A first policy for one agent. */
export interface Starter {
  agentId: string;
  parent?: string;
  tools: StarterItem<string>[];
  rules: StarterItem<RuleEntry>[];
  tests: Omit<PolicyTest, "agent">[];
}

/**
 * The parts of the current policy that a starter does not cover. Applying a file replaces the whole of the previous
 * one, so a new file must include them.
 */
export interface Kept {
  agents: [id: string, entry: AgentEntry][];
  notify?: string[];
  approvers?: Record<string, string[]>;
}

const LINE_CHARS = 120;

/**
 * Returns a starter policy that lets an agent read under `root`, and write there with a person's approval.
 * @throws {Failure} `bad_request` when `root` is the whole file system.
 */
export function defaultStarter(agentId: string, root: string): Starter {
  if (root === "/") {
    throw new Failure("bad_request", "a starter confines an agent to this directory, so run it below /");
  }
  const inRoot = (name: string): string => `${root}/${name}`;
  const stayInside = { id: "stay-inside", tools: ["*_file", "list_directory"] };
  const noSecrets = { id: "no-secrets", tools: ["read_*"], reason: "Ask for the value instead" };
  return {
    agentId,
    tools: ["read_text_file", "list_directory", "write_file"].map((value) => ({ value })),
    rules: [
      { value: { ...stayInside, require: `within(args.path, ${celString(root)})` } },
      { value: { ...noSecrets, deny: "(args.path.lowerAscii() + '.').contains('.env.')" } },
      ...keysRule(root),
      { note: "A person approves each write.", value: { id: "ask-first", tools: ["write_file"], review: "true" } },
      { value: { id: "pace", limit: { calls: 600, per: "1m" } } },
    ],
    tests: [
      { tool: "read_text_file", args: { path: inRoot("notes.txt") }, expect: "allow" },
      { tool: "write_file", args: { path: inRoot("notes.txt") }, expect: "needs_human" },
      { tool: "write_file", args: { path: inRoot("../outside.txt") }, expect: "purpose_exceeded" },
    ],
  };
}

/**
 * Returns a rule that denies access to the directories of secrets under `root`, if there are any. Without it, a starter
 * for a home directory would expose the operator's token and the signing keys.
 */
function keysRule(root: string): Starter["rules"] {
  const homes = processEnv("HOME") === undefined ? [] : ["~/.ssh", "~/.aws", "~/.config"].map((dir) => expandHome(dir));
  const ours = (processEnv("HEDDLE_HOME") ?? processEnv("HOME")) === undefined
    ? []
    : [defaultDir("gate"), defaultDir("keys")];
  const dirs = [...ours, ...homes].map(absolute).filter((dir) => dir.startsWith(`${root}/`));
  const deny = `[${dirs.map(celString).join(", ")}].exists(dir, within(args.path, dir))`;
  return dirs.length === 0 ? [] : [{ value: { id: "no-keys", tools: ["*_file", "list_directory"], deny } }];
}

/** Quotes text as a CEL string. It uses single quotes, which need no escape inside JSON. */
export function celString(text: string): string {
  return `'${JSON.stringify(text).slice(1, -1).replaceAll("'", "\\'")}'`;
}

/** Returns the text of a policy file with no agents. `prefix` is the start of a gate command, such as `heddle gate`. */
export function emptyPolicy(prefix: string): string {
  return [
    `// What each agent may do. A change here takes effect when you run: ${prefix} apply FILE`,
    `// For help in an editor, save the output of \`${prefix} schema\` and name that file in a "$schema" key.`,
    "{",
    '  "version": 1,',
    '  "agents": {',
    "  },",
    "}",
    "",
  ].join("\n");
}

/** Converts a starter to an agent's entry, without the items that are commented out. */
export function entryOf({ parent, tools, rules }: Starter): AgentEntry {
  const on = <T>(items: StarterItem<T>[]): T[] => items.filter(({ isOff }) => !isOff).map(({ value }) => value);
  return {
    parent,
    idle: "none",
    journal: parent === undefined ? "30d" : undefined,
    tools: on(tools),
    rules: on(rules),
  };
}

/** Adds a starter's agent and tests to the text of a valid policy file, and keeps the rest unchanged. */
export function withStarter(text: string, { agentId, parent, tools, rules, tests }: Starter): string {
  const isRoot = parent === undefined;
  const note = (words: string): string[] => isRoot ? [`      // ${words}`] : [];
  const added = appendLines(text, ["agents"], [
    `    ${JSON.stringify(agentId)}: {`,
    ...note('How long the lease lasts without a call, such as "15m".'),
    '      "idle": "none",',
    ...note("How long the journal keeps each call's arguments, with secrets masked."),
    isRoot ? '      "journal": "30d",' : `      "parent": ${JSON.stringify(parent)},`,
    ...note("Only this list grants anything. A * stands for any run of characters."),
    '      "tools": [',
    ...renderItems(tools, 8),
    "      ],",
    ...note("Rules only restrict, and the strictest wins. One that cannot be evaluated denies."),
    '      "rules": [',
    ...renderItems(rules, 8),
    "      ],",
    "    },",
  ]) ?? text;
  const lines = renderItems(tests.map((test) => ({ value: { agent: agentId, ...test } })), 4);
  const section = ["  // A file whose tests fail is not applied.", '  "tests": [', ...lines, "  ],"];
  return appendLines(added, ["tests"], lines) ?? appendLines(added, [], section) ?? added;
}

/** Adds the kept parts of the current policy to the text of a new policy file. */
export function withKept(text: string, { agents, ...rest }: Kept): string {
  const added = appendLines(text, ["agents"], agents.flatMap(renderKept)) ?? text;
  return appendLines(added, [], members(rest).map((member) => printable(`  ${member},`))) ?? added;
}

function renderKept([id, { rules, ...fields }]: Kept["agents"][number]): string[] {
  return [
    "    // Copied from the current policy. An agent that is removed from this file loses its tools.",
    `    ${JSON.stringify(id)}: {`,
    ...members(fields).map((member) => `      ${member},`),
    ...rules === undefined
      ? []
      : ['      "rules": [', ...renderItems(rules.map((value) => ({ value })), 8), "      ],"],
    "    },",
  ];
}

/** Formats the items of a list. Each ends in a comma, so that commenting one in or out leaves the file valid. */
function renderItems(items: StarterItem<unknown>[], indent: number): string[] {
  const lines = items.flatMap(({ value, note, isOff }) => {
    const flat = `${inline(value)},`;
    const body = indent + flat.length <= LINE_CHARS || typeof value !== "object" || value === null
      ? [flat]
      : ["{", ...members(value).map((member) => `  ${member},`), "},"];
    return [...(note === undefined ? [] : [`// ${note}`]), ...body.map((line) => isOff ? `// ${line}` : line)];
  });
  // A note may quote a server, and a line break in it would end the comment.
  return lines.map((line) => " ".repeat(indent) + printable(line));
}

function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  const inner = typeof value === "object" && value !== null ? members(value).join(", ") : "";
  return inner === "" ? JSON.stringify(value) : `{ ${inner} }`;
}

function members(object: object): string[] {
  const present = Object.entries(object).filter(([, value]) => value !== undefined);
  const isAlways = (key: string, value: unknown): boolean => /^(review|deny)$/.test(key) && value === "true";
  return present.map(([key, value]) => `${JSON.stringify(key)}: ${isAlways(key, value) ? value : inline(value)}`);
}
