import assert from "node:assert/strict";
import { Stage } from "../../drills/stage.ts";
import { gatedServer } from "./gated_server.ts";
import { heading, session, show } from "./narrate.ts";

const EXAMPLE = `${import.meta.dirname}/../release`;
const [REVIEWED, OTHER] = ["4f2a91", "c0ffee"];

/** A build is tested and approved. The agent can deploy that build, once, and an auditor sees that it did. */
export async function releaseScene(stage: Stage): Promise<void> {
  const keys = await setUp(stage);
  const live = stage.write("live.txt", "");
  await using deployer = await gatedServer(stage, "coder", [`${EXAMPLE}/deploy_server.ts`, live]);
  assert.deepEqual(await deployer.tools(), ["deploy"]);
  async function deploy(digest: string, expected: string | RegExp): Promise<void> {
    const { verdict, reason } = await deployer.call("deploy", { release: "release-42", digest });
    show(`coder deploys ${digest}`, {
      found: reason === undefined ? verdict : `DENIED: ${reason}`,
      expected,
      column: 22,
    });
  }
  const step = (name: string, agent: string, digest?: string): string =>
    `advance release-42 --step ${name} --agent ${agent}${digest ? ` --data {"digest":"${digest}"}` : ""}`;

  heading("A release. The agent 'coder' is behind the MCP proxy, and can deploy only through an approved run.");
  await session(stage, "start release release-42 --agent coder", /^started/);
  await session(stage, step("submit", "coder", REVIEWED), /-> built$/);
  await deploy(REVIEWED, /^DENIED: .* in state 'approved'; it is in 'built'$/);

  heading("CI signs for that very build, and Ann approves what she is shown.");
  await session(stage, step("test", "ci", OTHER), /confirms 'digest' as "c0ffee", but it is "4f2a91"$/);
  await session(stage, step("test", "ci", REVIEWED), /-> tested$/);
  const review = /r-[0-9a-f]{12}/.exec(await session(stage, step("approve", "coder"), /must approve/));
  await session(stage, `gate approve ${review} --as ann`, /4f2a91.*approved/s);
  await session(stage, step("approve", "coder"), /-> approved$/);

  heading("Another build is refused. The approved one deploys, once.");
  await deploy(OTHER, /^DENIED: .* requires args.digest == run.digest$/);
  await deploy(REVIEWED, "allowed");
  await deploy(REVIEWED, /^DENIED: .* has used the one call/);
  assert.equal(Deno.readTextFileSync(live), `${REVIEWED}\n`);
  await session(stage, step("finish", "coder"), /-> done \(terminal\)$/);

  heading("An auditor, who has only a copy of the records and the public keys, sees what was deployed and who agreed.");
  using auditor = new Stage(stage.command, "heddle-demo-");
  auditor.write("keys.ttl", keys);
  await session(stage, "bundle records --journal", /^bundled/);
  Deno.renameSync(`${stage.dir}/records`, `${auditor.dir}/records`);
  await session(
    auditor,
    "audit records --keys keys.ttl",
    /1 call under a state's rules, 1 evaluated again.*\nverified$/s,
  );
  await session(auditor, "log --bundle records --run release-42", /\bann\b.*allow.*4f2a91/is);
}

/** Applies the example's two files, with Ann as the approver, and gives the public keys of all who will sign. */
async function setUp(stage: Stage): Promise<string> {
  await stage.run(["define", `${EXAMPLE}/workflow.jsonc`]);
  const signers = ["ann", "coder", "ci", "heddle/operator"];
  const keys = await Promise.all(signers.map((agent) => stage.run(`keys init ${agent}`)));
  const approvers = JSON.stringify({ ann: [/"([0-9a-f]{64})"/.exec(keys[0] ?? "")?.[1]] });
  const policy = Deno.readTextFileSync(`${EXAMPLE}/policy.jsonc`).replace('"agents"', `"approvers": ${approvers}, $&`);
  await stage.run(["gate", "apply", stage.write("policy.jsonc", policy)]);
  return keys.join("");
}
