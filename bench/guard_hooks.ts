// Heddle's hook and two other guards, each with its default settings, in a Git project that has unsaved work.
import { makeShop } from "../tests/effects/shop.ts";
import { findPeer, HEDDLE } from "./measure.ts";

/** One call of a coding agent. */
export interface Case {
  tool: string;
  input: object;
  label?: string;
}

/** A hook's command, and the tools that its host would show it. */
interface Hook {
  argv: string[];
  tools?: RegExp;
}

/** A home with a project in it, removed when disposed of. */
export function guardHome(): { home: string; repo: string } & Disposable {
  // Guards are lenient under the temporary directory, so the home is not put there.
  const home = Deno.realPathSync(Deno.makeTempDirSync({ dir: Deno.env.get("HOME"), prefix: "heddle-bench-" }));
  return { home, repo: makeShop(home), [Symbol.dispose]: () => Deno.removeSync(home, { recursive: true }) };
}

/** Each guard that is installed, with its default settings. */
export async function setUpGuards(home: string, repo: string): Promise<Record<string, Hook>> {
  const mustRun = async (...argv: string[]): Promise<void> => {
    const { success, stderr } = await run(argv, { home, repo });
    if (!success) throw new Error(`${argv.join(" ")}: ${new TextDecoder().decode(stderr)}`);
  };
  const policy = `${home}/policy.jsonc`;
  await mustRun(HEDDLE, "gate", "init", policy, "--host", "claude-code");
  // The starter's own pace would stop a quick machine's later calls.
  Deno.writeTextFileSync(policy, Deno.readTextFileSync(policy).replace('"calls": 600', '"calls": 60000'));
  await mustRun(HEDDLE, "gate", "apply", policy);
  const hooks: Record<string, Hook> = {
    Heddle: { argv: [HEDDLE, ..."gate hook --host claude-code --agent coder --wait 0".split(" ")] },
  };
  const nah = findPeer("nah", "pip install nah==0.11.0");
  if (nah !== undefined) {
    await mustRun(nah, "install", "claude");
    const entries: { matcher: string; hooks: { command: string }[] }[] =
      JSON.parse(Deno.readTextFileSync(`${home}/.claude/settings.json`)).hooks.PreToolUse;
    const tools = new RegExp(`^(${entries.map(({ matcher }) => matcher).join("|")})$`);
    hooks.nah = { argv: ["sh", "-c", entries[0]?.hooks[0]?.command ?? "false"], tools };
  }
  const net = findPeer("cc-safety-net", "npm install -g cc-safety-net@2.4.5");
  if (net !== undefined) hooks["cc-safety-net"] = { argv: [net, "hook", "--claude-code"] };
  return hooks;
}

/**
 * Whether a hook denies a call or asks about it.
 * @throws {Error} when the hook fails, which would be counted as one or the other.
 */
export async function stops(
  hook: Hook,
  { tool, input }: Case,
  at: { home: string; repo: string; session: string; index: number },
): Promise<boolean> {
  if (hook.tools?.test(tool) === false) return false;
  const ids = { session_id: at.session, tool_use_id: `u${at.index}` };
  const event = { ...ids, hook_event_name: "PreToolUse", cwd: at.repo, tool_name: tool, tool_input: input };
  const { code, stdout, stderr } = await run(hook.argv, at, JSON.stringify(event));
  const [said, complaint] = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes));
  if (code !== 0 && (code !== 2 || complaint?.includes("could not decide"))) {
    throw new Error(`a hook failed: ${complaint}`);
  }
  return code === 2 || /"permissionDecision": ?"(deny|ask)"/.test(said ?? "");
}

async function run(argv: string[], at: { home: string; repo: string }, input = ""): Promise<Deno.CommandOutput> {
  const [program = "", ...args] = argv;
  const env = { HOME: at.home, PATH: Deno.env.get("PATH") ?? "", CLAUDE_PROJECT_DIR: at.repo };
  const pipes = { stdin: input === "" ? "null" : "piped", stdout: "piped", stderr: "piped" } as const;
  const child = new Deno.Command(program, { args, env, clearEnv: true, cwd: at.repo, ...pipes }).spawn();
  if (input !== "") await new Blob([input]).stream().pipeTo(child.stdin);
  return await child.output();
}
