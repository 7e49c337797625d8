import assert from "node:assert/strict";
import { startServiceLog } from "../../host/failure_log.ts";
import { auditBox } from "./audit_box.ts";

Deno.test("a request that outlives its gate is denied, and is not logged as an outage", async () => {
  await using box = auditBox();
  await box.add("a");
  const gate = await box.gate();
  await box.close();
  startServiceLog();
  let written = "";
  Deno.stderr.writeSync = (bytes) => (written += new TextDecoder().decode(bytes), bytes.length);
  try {
    assert.equal((await gate.admit({ agentId: "a", tool: "x" })).code, "store_unavailable");
  } finally {
    delete Deno.stderr.writeSync;
  }
  assert.equal(written, "");
});
