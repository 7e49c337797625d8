import type { Stage } from "../../drills/stage.ts";
import { FILESYSTEM_SERVER, gatedServer } from "./gated_server.ts";
import { heading, show, type } from "./narrate.ts";

/** An agent and its helper work on real files, until an operator stops them. */
export async function gateScene(stage: Stage): Promise<void> {
  const dir = `${stage.dir}/files`;
  Deno.mkdirSync(dir);
  await stage.run("gate ensure --agent coder --idle 1h");
  await stage.run("gate policy --agent coder --tools write_file,move_file --irreversible move_file");
  await stage.run("gate register-child --parent coder --agent helper");
  await stage.run("gate policy --agent helper --tools write_file");
  await using coder = await gatedServer(stage, "coder", [FILESYSTEM_SERVER, dir]);
  await using helper = await gatedServer(stage, "helper", [FILESYSTEM_SERVER, dir]);

  async function step(action: string, call: ReturnType<typeof coder.call>, expected: [verdict: string, disk: string]) {
    const { verdict, reviewId } = await call;
    const describe = (verdict: string, disk: string): string => `${verdict.padEnd(25)} on disk: ${disk}`;
    const disk = [...Deno.readDirSync(dir)].map(({ name }) => name).sort().join(" ");
    show(action, { found: describe(verdict, disk), expected: describe(...expected) });
    return reviewId;
  }
  const write = (agent: typeof coder, name: string) =>
    agent.call("write_file", { path: `${dir}/${name}`, content: "hello" });
  const move = () => coder.call("move_file", { source: `${dir}/a.txt`, destination: `${dir}/b.txt` });

  heading("The gate, before the official MCP filesystem server. Agent 'coder' may write, and move with approval.");
  await step("coder writes a.txt", write(coder, "a.txt"), ["allowed", "a.txt"]);
  await step("coder makes a directory", coder.call("create_directory", { path: `${dir}/d` }), [
    "denied: purpose_exceeded",
    "a.txt",
  ]);
  const review = await step("coder moves a.txt to b.txt", move(), ["denied: needs_human", "a.txt"]);
  await type(stage, `gate approve ${review}`, /approved/);
  await step("coder moves a.txt to b.txt", move(), ["allowed", "b.txt"]);
  await step("its child agent writes a.txt", write(helper, "a.txt"), ["allowed", "a.txt b.txt"]);
  await step("coder replays the approved move", move(), ["denied: needs_human", "a.txt b.txt"]);
  await type(stage, "gate kill --agent coder", /killed coder revoked=2/);
  await step("coder writes c.txt", write(coder, "c.txt"), ["denied: killed", "a.txt b.txt"]);
  await step("its child agent writes c.txt", write(helper, "c.txt"), ["denied: killed", "a.txt b.txt"]);
}
