import { ISOLATION_FLAGS, V8_FLAG } from "../../host/self.ts";
import { DIST } from "../../tools/project.ts";
import { emptyProgram, HEDDLE, medianMs, reportRatio, runHook, runOk, scratch } from "../measure.ts";
import { writeUnsealedLog } from "../workflow_data.ts";

/** The nearest thing to the compiled executable, which keeps no code cache. */
const UNCACHED = [Deno.execPath(), ...ISOLATION_FLAGS, V8_FLAG, "--no-code-cache", `${DIST}/lib/main.js`];

/** `version`, then a step and a hook with no code cache, each beside an empty Deno program. */
export default async function startup(): Promise<void> {
  using home = scratch();
  const [steps, hooks] = [`${home.dir}/steps`, `${home.dir}/hooks`];
  writeUnsealedLog(`${steps}/shuttle`, 10);
  for (const command of [["init", "--host", "claude-code"], ["apply"]]) {
    runOk([HEDDLE, "gate", ...command, `${home.dir}/policy.jsonc`], { HEDDLE_HOME: hooks });
  }
  const event = { cwd: home.dir, tool_name: "Bash", tool_input: { command: "npm test" } };
  const { empty, version, ...uncached } = await medianMs({
    empty: emptyProgram(home.dir),
    version: () => runOk([HEDDLE, "version"]),
    start: (round) => runOk([...UNCACHED, "start", "ticket", `r${round}`, "--agent", "bench"], { HEDDLE_HOME: steps }),
    "a hook": () => runHook({ home: hooks, agent: "coder", command: UNCACHED }, event),
  });
  reportRatio("version, beside an empty Deno program", { ours: version, theirs: empty, unit: "ms" }, { atMost: 1.5 });
  for (const [what, ours] of Object.entries(uncached)) {
    reportRatio(`${what} with no code cache, beside an empty Deno program`, { ours, theirs: empty, unit: "ms" });
  }
}
