// One hook call, with the starter's rules, on a store of 1,000,000 records.
import { fillGate, openGateAt } from "../gate_data.ts";
import { startSidecar } from "../http_load.ts";
import { emptyProgram, HEDDLE, medianMs, reportRatio, runHook, runOk, scratch } from "../measure.ts";

const SIZE = { leases: 1000, records: 1_000_000 };
const TARGET = { atMost: 3.5 };

export default async function hooks(): Promise<void> {
  using temporary = scratch();
  const { dir } = temporary;
  const home = `${dir}/state`;
  const gate = (line: string): string => runOk([HEDDLE, "gate", ...line.split(" ")], { HEDDLE_HOME: home });
  gate(`init ${dir}/policy.jsonc --host claude-code`);
  // The starter's own pace would deny a quick machine's later rounds.
  const policy = Deno.readTextFileSync(`${dir}/policy.jsonc`).replace('"calls": 600', '"calls": 6000');
  Deno.writeTextFileSync(`${dir}/policy.jsonc`, policy);
  gate(`apply ${dir}/policy.jsonc`);
  gate(`credential issue --agent coder --id bench --scope lineage --out ${dir}/secret`);
  {
    await using filling = await openGateAt(home);
    await fillGate(filling, SIZE);
  }

  const hook = (fields: (round: number) => object, flags?: string[]) => (round: number): Promise<void> =>
    runHook({ home, agent: "coder", flags }, { cwd: dir, tool_use_id: `${round}`, ...fields(round) });
  const bash = (command: string): object => ({ tool_name: "Bash", tool_input: { command } });
  const content = "a line of source code\n".repeat(5000);
  await report(dir, {
    "a shell command": hook(() => bash("npm test -- src/parser.test.ts")),
    "its outcome": hook(() => ({
      ...bash("npm test"),
      hook_event_name: "PostToolUse",
      tool_response: { stdout: content },
    })),
    "a quoted command line": hook(() => bash(`git add -A && git commit -m "Fix the parser" 2>&1 | tail -n 3`)),
    "a write of 110 kB": hook(() => ({ tool_name: "Write", tool_input: { file_path: `${dir}/a.ts`, content } })),
    "a new conversation's subagent": hook((round) => ({ ...bash("ls"), session_id: `s${round}`, agent_id: "x" })),
  });
  // An open sidecar spares other processes some work on the store, so it starts only now.
  await using sidecar = await startSidecar(home);
  const via = ["--serve-sock", sidecar.url, "--credential-file", `${dir}/secret`];
  await report(dir, { "a shell command, through the sidecar": hook(() => bash("npm test"), via) });
}

async function report(dir: string, jobs: Record<string, (round: number) => unknown>): Promise<void> {
  const { empty, ...calls } = await medianMs({ empty: emptyProgram(dir), ...jobs });
  for (const [what, ours] of Object.entries<number>(calls)) {
    reportRatio(`${what}, beside an empty Deno program`, { ours, theirs: empty, unit: "ms" }, TARGET);
  }
}
