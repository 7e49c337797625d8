// A binding knows its log by an id, and not by where it was.
import assert from "node:assert/strict";
import { putBinding } from "../../gate/controls/bindings.ts";
import { fileJoinBox } from "./join_box.ts";

function editBinding(box, edit) {
  return box.control((ledger) => {
    const lease = ledger.get("lease", "coder");
    const { id: _, ...terms } = ledger.get("binding", lease.bindingId);
    putBinding(ledger, lease, { ...terms, ...edit });
  });
}

for (const [which, edit] of [["a binding", {}], ["a binding from before logs had ids", { log: undefined }]]) {
  Deno.test(`${which} outlasts a new host name`, async () => {
    await using box = await fileJoinBox();
    await editBinding(box, { ...edit, host: "old-container" });
    assert.equal(await box.ask("read"), "allow");
  });

  Deno.test(`${which} follows a state directory that is moved`, async () => {
    await using box = await fileJoinBox();
    await editBinding(box, edit);
    Deno.renameSync(box.stateDir, box.env.SHUTTLE_STATE_DIR = `${box.dir}/moved`);
    const through = await box.openAgain();
    assert.equal(await box.ask("read", { through }), "allow");
    await box.ok("advance r1 --step hold --agent coder");
    assert.match(await box.ask("read", { through }), /it is in 'held'/);
  });
}

Deno.test("a run that is cut from a moved log is still a finding", async () => {
  await using box = await fileJoinBox();
  box.cutLast();
  Deno.renameSync(box.stateDir, box.env.SHUTTLE_STATE_DIR = `${box.dir}/moved`);
  assert.match((await box.run("audit")).stdout, /run 'r1', which the gate saw in this log, is gone/);
});
