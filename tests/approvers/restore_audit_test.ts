import assert from "node:assert/strict";
import { sandbox } from "../sandbox.ts";

Deno.test("after a restore, calls are audited by the backup's policy", async () => {
  await using box = sandbox({ HEDDLE_STORE: "" });
  const apply = (rules) => {
    Deno.writeTextFileSync(
      `${box.dir}/p.json`,
      JSON.stringify({ agents: { a: { idle: "none", tools: ["*"], rules } } }),
    );
    return box.ok("gate apply p.json");
  };
  await apply([]);
  await box.ok("gate backup copy.db");
  await apply([{ id: "ask", review: true }]);
  await box.ok("gate restore copy.db");
  await box.ok("gate resume --agent a");
  await box.ok("gate exec --agent a --tool t -- true");
  assert.match(await box.ok("audit"), /^consistent/m);
});
