import assert from "node:assert/strict";
import { analyse } from "../../gate/effects/analyse.ts";
import { localDisk } from "../../gate/effects/disk.ts";
import { toolUse } from "../../gate/effects/tool_use.ts";
import { effectNames } from "../../gate/model/effect.ts";
import { makeShop } from "./shop.ts";

/** A new shop, with a function that gives the effects of a shell line or of `[tool, arguments]` in it. */
export function shopBox() {
  const home = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "heddle-home-" }));
  const repo = makeShop(home);
  const place = { cwd: repo, project: repo, home, notesDirs: [`${home}/.claude/plans`], env: () => undefined };
  return {
    home,
    repo,
    async effectsOf(call, around = {}) {
      const [tool, args] = typeof call === "string" ? ["Bash", { command: call }] : call;
      return (await analyse(toolUse(tool, args), { ...place, disk: localDisk(), ...around })).effects;
    },
    [Symbol.dispose]: () => Deno.removeSync(home, { recursive: true }),
  };
}

/**
 * Tests shell lines, one to a row with ⏎ for a line break, by the effects that they must have. The lines are only
 * analysed, and never run.
 */
export function checkCases(family, cases) {
  Deno.test(`analyse() finds the effects of ${family}`, async () => {
    using box = shopBox();
    const disk = localDisk();
    const wrong = [];
    for (const [expected, rows] of Object.entries(cases)) {
      for (const row of rows.trim().split(/\n */)) {
        const line = row.replaceAll("⏎", "\n").replaceAll("<repo>", box.repo).replaceAll("$\\{", "${");
        const seen = line.includes("git branch") ? {} : { disk };
        const found = effectNames(await box.effectsOf(line, seen)).join(" ") || "none";
        if (found !== expected) wrong.push(`${row}: ${found}, not ${expected}`);
      }
    }
    assert.equal(wrong.join("\n"), "");
  });
}
