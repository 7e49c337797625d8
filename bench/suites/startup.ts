import { ISOLATION_FLAGS, V8_FLAG } from "../../host/self.ts";
import { DIST } from "../../tools/project.ts";
import { emptyProgram, HEDDLE, medianMs, reportRatio, runHook, runOk, scratch } from "../measure.ts";
import { writeUnsealedLog } from "../workflow_data.ts";

/** Without a code cache, the build is the nearest thing to the compiled executable. */
const PROGRAMS = {
  "": [HEDDLE],
  " with no code cache": [Deno.execPath(), ...ISOLATION_FLAGS, V8_FLAG, "--no-code-cache", `${DIST}/lib/main.js`],
};
const TARGETS: Record<string, number> = { "version": 1.5, "advance": 2, "advance, with a gate": 2 };

/** The commands that scripts and hosts run most, with and without the code cache, beside an empty Deno program. */
export default async function startup(): Promise<void> {
  for (const [how, command] of Object.entries(PROGRAMS)) {
    using temporary = scratch();
    const [plain, gated] = [`${temporary.dir}/plain`, `${temporary.dir}/gated`];
    const heddle = (home: string, line: string): string =>
      runOk([...command, ...line.split(" ")], { HEDDLE_HOME: home });
    for (const home of [plain, gated]) writeUnsealedLog(`${home}/shuttle`, 10);
    for (const line of ["init --host claude-code", "apply"]) heddle(gated, `gate ${line} ${gated}/policy.jsonc`);
    const hook = (fields: object) => (round: number) =>
      runHook({ home: gated, agent: "coder", command }, { cwd: plain, tool_use_id: `u${round}`, ...fields });
    const shell = { tool_name: "Bash", tool_input: { command: "npm test" } };
    const { empty, ...timed } = await medianMs({
      "empty": emptyProgram(temporary.dir),
      "version": () => heddle(plain, "version"),
      "start": (round) => heddle(plain, `start ticket r${round} --agent bench`),
      "advance": (round) => heddle(plain, `advance r${round} --step claim --agent bench`),
      "status RUN": (round) => heddle(plain, `status r${round}`),
      "start, with a gate": (round) => heddle(gated, `start ticket r${round} --agent bench`),
      "advance, with a gate": (round) => heddle(gated, `advance r${round} --step claim --agent bench`),
      "a hook before a shell command": hook(shell),
      "a hook after it": hook({ ...shell, hook_event_name: "PostToolUse" }),
      "gate check": () => heddle(gated, "gate check --agent coder --tool Read"),
    }, 21);
    for (const [what, ours] of Object.entries(timed)) {
      const atMost = TARGETS[what + how];
      reportRatio(
        `${what}${how}, beside an empty program`,
        { ours, theirs: empty, unit: "ms" },
        atMost ? { atMost } : undefined,
      );
    }
  }
}
