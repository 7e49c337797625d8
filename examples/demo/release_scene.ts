import assert from "node:assert/strict";
import { Stage } from "../../drills/stage.ts";
import { unlessMissing } from "../../host/failure.ts";
import { FILESYSTEM_SERVER, type GatedServer, gatedServer } from "./gated_server.ts";
import { heading, note, session, show } from "./narrate.ts";

const EXAMPLE = `${import.meta.dirname}/../release`;
const CODE = "export const greet = (name) => `Hello, ${name}`;\n";

/** A release goes from writing to deployed, and an agent may deploy in only one of its states. */
export async function releaseScene(stage: Stage): Promise<void> {
  const [source, live] = [`${stage.dir}/src/greet.mjs`, `${stage.dir}/live.mjs`];
  const keys = await setUp(stage);
  await using files = await gatedServer(stage, "coder", [FILESYSTEM_SERVER, `${stage.dir}/src`]);
  await using deployer = await gatedServer(stage, "coder", [`${EXAMPLE}/deploy_server.ts`, source, live]);

  async function call(server: GatedServer, tool: string, expected: string | RegExp, args?: Record<string, unknown>) {
    const { verdict, reason } = await server.call(tool, args);
    show(`coder calls ${tool}`, { found: reason === undefined ? verdict : `DENIED: ${reason}`, expected, column: 24 });
  }
  async function sees(expected: string): Promise<void> {
    const found = [...await files.tools(), ...await deployer.tools()].join(", ") || "no tools";
    show("coder is shown", { found, expected, column: 24 });
  }
  const isLive = (): boolean => unlessMissing(() => Deno.readTextFileSync(live)) === CODE;
  const write = { path: source, content: CODE };

  heading("A release. The agent 'coder' is behind the MCP proxy, and may deploy only while release-42 is approved.");
  await session(stage, "start release release-42 --agent coder", /^started/);
  await session(stage, "gate bind --agent coder --run release-42", /^heddle bound coder/);
  await sees("read_text_file, write_file");
  await call(files, "write_file", "allowed", write);
  await call(deployer, "deploy", /^DENIED: .* in state 'approved'; it is in 'writing'$/);
  assert.ok(!isLive());

  heading("It is tested, reviewed by a second agent, and approved by a person.");
  await session(stage, "advance release-42 --step submit --agent coder", /-> testing$/);
  await call(files, "write_file", /^DENIED: .* it is in 'testing'$/, { ...write, content: "changed under test" });
  await passTests(stage, source);
  await session(stage, "reconcile --agent ci", /-> in_review$/);
  await session(stage, "advance release-42 --step review --agent coder", /not by 'coder'$/);
  await session(stage, "advance release-42 --step review --agent reviewer", /-> reviewed$/);
  const approve = "advance release-42 --step approve --agent coder";
  const review = /r-\w+$/.exec(await session(stage, approve, /a person must approve/));
  await session(stage, `gate approve ${review}`, /^heddle approved/);
  await session(stage, approve, /-> approved$/);

  heading("Now it may deploy, until the run moves on.");
  await sees("read_text_file, deploy");
  await call(deployer, "deploy", "allowed");
  assert.ok(isLive());
  await session(stage, "advance release-42 --step finish --agent coder", /-> deployed \(terminal\)$/);
  await call(deployer, "deploy", /^DENIED: run 'release-42' has ended/);
  await sees("no tools");

  heading("An auditor, who has only a copy of the records and the public keys, checks all of it.");
  using auditor = new Stage(stage.command, "heddle-demo-");
  auditor.write("keys.ttl", keys);
  await session(stage, "bundle records", /^bundled/);
  Deno.renameSync(`${stage.dir}/records`, `${auditor.dir}/records`);
  await session(auditor, "audit records --keys keys.ttl", /1 approved step, 2 calls allowed .*\nverified$/);
}

/** Applies the example's two files, and gives the public keys of all who will sign. */
async function setUp(stage: Stage): Promise<string> {
  Deno.mkdirSync(`${stage.dir}/src`);
  stage.env.SHUTTLE_SD = `${EXAMPLE}/sd_stand_in.sh`;
  await stage.run(["gate", "apply", `${EXAMPLE}/policy.jsonc`]);
  await stage.run(["define", `${EXAMPLE}/workflow.jsonc`]);
  const signers = ["coder", "ci", "reviewer", "heddle/operator"];
  return (await Promise.all(signers.map((agent) => stage.run(`keys init ${agent}`)))).join("");
}

async function passTests(stage: Stage, source: string): Promise<void> {
  assert.match(await stage.run("reconcile --agent ci"), /seed sd-tests open\n$/);
  assert.equal((await import(`file://${source}`)).greet("you"), "Hello, you");
  stage.write("tests-passed", "");
  note("the tests pass, which closes their work item (in a stand-in for the seeds tracker)");
}
