// One hook call with the starter policy, beside two other guards. The calls are only given to hooks, and never run.
import assert from "node:assert/strict";
import { type Case, guardHome, setUpGuards, stops } from "../guard_hooks.ts";
import { medianMs, reportRatio } from "../measure.ts";

const ROUNDS = 15;

export default async function guardTimes(): Promise<void> {
  using made = guardHome();
  const { home, repo } = made;
  const hooks = Object.entries(await setUpGuards(home, repo));
  const bash = (command: string): Case => ({ tool: "Bash", input: { command } });
  const cases = {
    "a shell command": bash("ls -l src"),
    "a quoted command line": bash(`git log --oneline --grep "the parser" 2>&1 | tail -n 3`),
    "a read": { tool: "Read", input: { file_path: `${repo}/README.md` } },
  };
  let index = 0;
  for (const [what, each] of Object.entries(cases)) {
    const jobs = hooks.map(([name, hook]): [string, () => Promise<void>] => [
      name,
      async () => assert(!await stops(hook, each, { home, repo, session: "s", index: index++ }), `${name}: ${what}`),
    ]);
    const { Heddle: ours = NaN, ...peers } = await medianMs(Object.fromEntries(jobs), ROUNDS);
    for (const [name, theirs] of Object.entries(peers)) {
      reportRatio(`${what}, beside ${name}`, { ours, theirs, unit: "ms" }, { atMost: 0.5 });
    }
  }
}
