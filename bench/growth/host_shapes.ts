import { makeShop } from "../../tests/effects/shop.ts";
import { HEDDLE, runHook, runOk } from "../measure.ts";
import { flat, gateWith, heddleAt, linear, once, type Shape, times } from "./shape.ts";

/** Lets every call pass, but only after its effects have been worked out. */
const ANALYSED = { idle: "none", tools: ["*"], journal: "1d", rules: [{ id: "r", effects: ["root"], deny: true }] };
const SERVER = [Deno.execPath(), "run", "--no-config", "-A", `${import.meta.dirname}/../echo_server.ts`];

/** Returns a job that gives a shell line to the hook, which never runs it. */
function hookOn(home: string, cwd: string, command: string): (round: number) => Promise<void> {
  return (round) =>
    runHook({ home, agent: "a" }, { cwd, tool_name: "Bash", tool_input: { command }, tool_use_id: `${round}` });
}

const longLine: Shape = {
  of: "commands in a shell line",
  sizes: [3, 200],
  async make(home, size, stack) {
    await gateWith(home, { agents: { a: ANALYSED } }, stack);
    const repo = makeShop(`${home}/user`);
    const hook = (parts: string[]) => linear(hookOn(home, repo, parts.join("\n")));
    return {
      "pipelines": hook(times(size, (n) => `grep -n "case ${n}" src/app.py | head -3`)),
      "copies": hook(times(size, (n) => `cp src/app.py "dist/copy-${n}.py"`)),
      "branches": hook(times(size, (n) => `if [ -d part${n} ]; then (cd part${n} && make); fi`)),
      "a here-document": hook(["cat > notes.md <<'END'", ...times(size, (n) => `Line ${n} of some notes`), "END"]),
    };
  },
};

const untidyTree: Shape = {
  of: "untracked files in a project",
  sizes: [10, 2000],
  async make(home, size, stack) {
    await gateWith(home, { agents: { a: ANALYSED } }, stack);
    const repo = makeShop(`${home}/user`);
    for (let n = 0; n < size; n++) Deno.writeTextFileSync(`${repo}/data/${n}.csv`, "");
    return {
      "ls": flat(hookOn(home, repo, "ls data")),
      "git add -A": linear(hookOn(home, repo, "git add -A")),
      "git clean": linear(hookOn(home, repo, "git clean -fd")),
      "rm with a glob": linear(hookOn(home, repo, "rm data/*.csv")),
    };
  },
};

const largePolicy: Shape = {
  of: "agents in a policy",
  sizes: [5, 200],
  make(home, size) {
    const env = { HOME: home, HEDDLE_HOME: home };
    const heddle = (line: string): string => runOk([HEDDLE, ...line.split(" ")], env);
    const rules = (n: number) => [{ id: "cap", require: `args.cents < ${n + 1}` }];
    const agents = Object.fromEntries(times(size, (n) => [`a${n}`, { idle: "none", tools: ["pay"], rules: rules(n) }]));
    const tests = times(size, (n) => ({ agent: `a${n}`, tool: "pay", args: { cents: n }, expect: "allow" }));
    Deno.writeTextFileSync(`${home}/policy.jsonc`, JSON.stringify({ agents, tests }, null, 2));
    return {
      "gate test": linear(() => heddle(`gate test ${home}/policy.jsonc`)),
      "gate apply": linear(() => heddle("gate apply")),
      "gate show": linear(() => heddle("gate show")),
      "setup": once(linear(() => heddle("setup --host claude-code --yes"))),
      "doctor": linear(() => heddle("doctor")),
      "setup --undo": once(linear(() => heddle("setup --undo --yes"))),
    };
  },
};

const manyServers: Shape = {
  of: "MCP servers in a configuration",
  sizes: [1, 3],
  make(home, size) {
    const [command, ...args] = SERVER;
    const mcpServers = Object.fromEntries(times(size, (n) => [`s${n}`, { command, args }]));
    Deno.writeTextFileSync(`${home}/.mcp.json`, JSON.stringify({ mcpServers }, null, 2));
    return {
      "gate wrap": once(linear(() => heddleAt(home)(`gate wrap ${home}/.mcp.json`))),
      "gate pins": linear(() => heddleAt(home)("gate pins")),
      "gate unwrap": once(linear(() => heddleAt(home)(`gate unwrap ${home}/.mcp.json`))),
    };
  },
};

/** The ways in which a coding agent's calls and set-up grow. */
export const HOST_SHAPES: Shape[] = [longLine, untidyTree, largePolicy, manyServers];
