import assert from "node:assert/strict";
import { candidates } from "../../cmd/completions/candidates.ts";
import { sandbox } from "../sandbox.ts";
import { runIn } from "./assets.ts";

Deno.test("candidates() follows groups, commands, flags and choices under each name", async () => {
  for (
    const [line, expected] of [
      ["heddle reco", ["reconcile"]],
      ["heddle vers", ["version"]],
      ["heddle gate kil", ["kill"]],
      ["heddle keys ro", ["rotate"]],
      ["/opt/bin/deadbolt kil", ["kill"]],
      ["deadbolt --lease-ttl-secs 5 kil", ["kill"]],
      ["shuttle gat", []],
      ["heddle nonsense reco", []],
      ["heddle gate kill ", ["--agent", "--help"]],
      ["heddle gate supervise --agent a --", ["--lease-ttl-secs", "--hard-deadline-at", "--help"]],
      ["heddle gate kill --agent ", []],
      ["heddle gate hook ins", ["install"]],
      ["heddle gate hook --agent a --ho", ["--host"]],
      ["heddle define ", []],
      ["heddle define --a", ["--at"]],
      ["heddle gate exec --agent a -- make --", []],
      ["heddle gate outcome c1 ", ["ok", "error", "cancelled"]],
    ]
  ) {
    const words = (await candidates(line.split(" "))).map(([word]) => word);
    assert.deepEqual(words, expected, line);
  }
});

Deno.test("bash completes through the script, and nothing is created", async () => {
  await using box = sandbox();
  const script = box.file("script", await box.ok("completions bash"));
  const ask = `. ${script}; COMP_WORDS=(deadbolt kill --ag); COMP_CWORD=2; _heddle; echo "\${COMPREPLY[@]}"`;
  const answer = await runIn(box, ["bash", "-c", ask], { env: { PATH: `${box.dir}/bin:${box.env.PATH}` } });
  assert.deepEqual(answer, { code: 0, stdout: "--agent\n", stderr: "" });
  assert.deepEqual([...Deno.readDirSync(box.dir)].map(({ name }) => name).sort(), ["bin", "script"]);
});
