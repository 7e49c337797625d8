import assert from "node:assert/strict";
import { sandbox } from "./sandbox.ts";

Deno.test("a slip on the command line is answered with what to type", async () => {
  await using box = sandbox();
  await box.ok("gate ensure --agent a");
  const answers = {
    "stauts": /did you mean 'status'/,
    "gate audit": /did you mean 'heddle audit'/,
    "advance r1 --agent a": /error: --step is required$/m,
    "gate init p.jsonc python3 server.py": /"python3"; put -- before COMMAND$/m,
    "gate kill --agent": /error: --agent needs a value$/m,
    "gate ensure --agent a --idle 1h": /keeps its idle time.*heddle gate policy --agent a --idle 3600s$/m,
    "gate ensure --agent b --idle 1h": /^$/,
    "gate hook install --host codex --agent c": /no agent 'c'; write its policy with `heddle gate init/,
  };
  for (const [line, answer] of Object.entries(answers)) assert.match((await box.run(line)).stderr, answer, line);
});

Deno.test("help takes a verb, and lists an upstream's global flag only where it matters", async () => {
  await using box = sandbox();
  const kill = await box.ok("help gate kill");
  assert.match(kill, /Stop an agent/);
  assert.doesNotMatch(kill, /lease-ttl-secs/);
  assert.match(await box.ok("gate help ensure"), /lease-ttl-secs/);
  assert.doesNotMatch(await box.ok("status --help"), /require-existing-keys/);
  assert.match(await box.ok("start --help"), /require-existing-keys/);
  await box.ok("status --require-existing-keys");
});
