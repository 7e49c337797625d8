import type { Stage } from "../../drills/stage.ts";
import { heading, type } from "./narrate.ts";

const WORKFLOW = {
  name: "change",
  initial: "open",
  terminal: ["merged"],
  transitions: [
    { step: "write", from: "open", to: "written" },
    { step: "merge", from: "written", to: "merged", not_by: ["write"] },
  ],
};

/** A run is signed to its end by two agents, and verified from the graph alone, live and frozen. */
export async function workflowScene(stage: Stage): Promise<void> {
  stage.write("change.json", JSON.stringify(WORKFLOW));
  let keys = "";
  for (const signer of ["author", "reviewer", "heddle/operator"]) keys += await stage.run(`keys init ${signer}`);
  stage.write("keys.ttl", keys);
  await stage.run("define change.json");

  heading("A signed workflow, in which whoever wrote a change may not merge it.");
  const month = /window (\S+)\)/.exec(await type(stage, "start change c-1 --agent author", /^started/))?.[1];
  await type(stage, "advance c-1 --step write --agent author", /-> written$/);
  await type(stage, "advance c-1 --step merge --agent author", /^heddle: .*'author'/);
  await type(stage, "advance c-1 --step merge --agent reviewer", /-> merged \(terminal\)$/);
  await stage.run("keys register keys.ttl");
  await type(stage, "export", /^exported 4 of 4 records/);
  await type(stage, "verify c-1", /^all 2 exported transitions verify/);
  await type(stage, `freeze-window ${month}`, /^froze/);
  await type(stage, "verify c-1", /^all 2 exported transitions verify/);
}
