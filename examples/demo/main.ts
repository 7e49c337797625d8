// Plays Heddle's main jobs in a temporary directory, with the built executable and the official MCP packages.
import { Stage } from "../../drills/stage.ts";
import { messageOf } from "../../host/failure.ts";
import { gateScene } from "./gate_scene.ts";
import { releaseScene } from "./release_scene.ts";
import { workflowScene } from "./workflow_scene.ts";

const heddle = Deno.env.get("HEDDLE_BIN") ?? `${import.meta.dirname}/../../dist/heddle`;

try {
  for (const scene of [releaseScene, gateScene, workflowScene]) {
    using stage = new Stage([Deno.realPathSync(heddle)], "heddle-demo-");
    await scene(stage);
  }
} catch (error) {
  console.error(`The demo failed: ${messageOf(error)}`);
  Deno.exit(1);
}
