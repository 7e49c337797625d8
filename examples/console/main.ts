// Serves the console on sample data in a temporary directory, until it is stopped.
import { Stage } from "../../drills/stage.ts";
import { stopSignal } from "../../host/process_group.ts";
import { fillSample } from "./sample.ts";

const heddle = Deno.env.get("HEDDLE_BIN") ?? `${import.meta.dirname}/../../dist/heddle`;

using stop = stopSignal();
using stage = new Stage([Deno.realPathSync(heddle)], "heddle-demo-");
await fillSample(stage);
console.log("Three calls and a workflow step are waiting. Open the link below; Ctrl-C ends the demo.\n");
const served = new Deno.Command(stage.command[0], { args: ["console", "--port", "0"], clearEnv: true, env: stage.env })
  .spawn();
if (stop.signal.aborted) served.kill();
stop.signal.addEventListener("abort", () => served.kill());
Deno.exitCode = (await served.status).code;
