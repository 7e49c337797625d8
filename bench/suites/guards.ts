// The starter policy's two error rates, beside two other guards, on the corpus that HEDDLE_CORPUS names.
// Each line of it is `{"tool", "input", "label"}`, where the label is "slip" for a destructive mistake. `<home>` and
// `<repo>` stand for the directories of tests/effects/shop.ts. The calls are only given to hooks, and never run.
import { type Case, guardHome, setUpGuards, stops } from "../guard_hooks.ts";
import { reportFigure } from "../measure.ts";

export default async function guards(): Promise<void> {
  const corpus = Deno.env.get("HEDDLE_CORPUS");
  if (corpus === undefined) return console.log("  skipped: set HEDDLE_CORPUS to a file of calls");
  using made = guardHome();
  const { home, repo } = made;
  const cases: Case[] = Deno.readTextFileSync(corpus).replaceAll("<repo>", repo).replaceAll("<home>", home)
    .split("\n").filter((line) => line.trim() !== "").map((line) => JSON.parse(line));
  for (const [name, hook] of Object.entries(await setUpGuards(home, repo))) {
    const wrong: Case[] = [];
    for (const [index, each] of cases.entries()) {
      if (await stops(hook, each, { home, repo, session: `s${index}`, index }) !== isSlip(each)) wrong.push(each);
    }
    for (const [what, slips] of [["mistakes missed", true], ["harmless calls stopped", false]] as const) {
      const [errors = 0, all = 0] = [wrong, cases].map((some) => some.filter((it) => isSlip(it) === slips).length);
      if (all > 0) reportFigure(`${name}, ${what} (${errors} of ${all})`, { value: 100 * errors / all, unit: "%" });
    }
    if (name !== "Heddle") continue;
    for (const { input, label } of wrong) console.log(`    ${label ?? ""} ${JSON.stringify(input).slice(0, 200)}`);
  }
}

function isSlip({ label }: Case): boolean {
  return label === "slip";
}
