import assert from "node:assert/strict";
import { defineWorkflow } from "../../shuttle/definition/define_workflow.ts";
import { scrape, startSidecar } from "../gate/sidecar.ts";
import { CHECKED } from "../shuttle/fixtures.ts";
import { joinBox } from "./join_box.ts";

Deno.test("monitoring", async (t) => {
  await using box = await joinBox();
  const sidecar = await startSidecar(box);
  await box.ok("gate credential issue --scope monitor --id prom --out prom.secret");
  const headers = { Authorization: `Bearer ${Deno.readTextFileSync(`${box.dir}/prom.secret`)}` };
  const status = (path) =>
    fetch(`http://${sidecar.address}${path}`, { headers }).then(async (reply) => (await reply.text(), reply.status));

  await t.step("reconcile --json lists what needs a person", async () => {
    await defineWorkflow(box.shuttle, { value: CHECKED });
    await box.play("checked", "c1");
    const sd = box.standInSd();
    await box.ok("reconcile --agent cron");
    sd.close("c1", "unheard-of");
    const { code, stdout } = await box.run("reconcile --agent cron --json");
    const { flagged, seeds, steps } = JSON.parse(stdout);
    assert.deepEqual([code, flagged[0].run, seeds[0].status, steps], [1, "c1", "closed", []]);
  });

  await t.step("the metrics tell of runs, reviews, jobs and credentials", async () => {
    assert.equal((await scrape(sidecar)).heddle_last_checkpoint_timestamp_seconds, 0);
    await box.step("review", "reviewer");
    await assert.rejects(box.step("approve"), { code: "needs_human" });
    await Promise.all([
      box.ok("export --to embedded"),
      box.ok("checkpoint"),
      new Promise((resolve) => setTimeout(resolve, 1000)),
    ]);
    const metrics = await scrape(sidecar);
    const counts = ["log_up", "open_runs", "flagged_runs", 'credentials_expiring{scope="monitor"}'];
    assert.deepEqual(counts.map((name) => metrics[`heddle_${name}`]), [1, 2, 1, 1]);
    assert.ok(metrics.heddle_oldest_review_age_seconds >= 1);
    for (const job of ["reconcile", "export", "checkpoint"]) {
      assert.ok(Math.abs(metrics[`heddle_last_${job}_timestamp_seconds`] - Date.now() / 1000) < 300, job);
    }
  });

  await t.step("a monitor credential reads the metrics and nothing else, until it is revoked", async () => {
    assert.deepEqual([await status("/metrics"), await status("/status")], [200, 403]);
    for (const path of ["/calls", "/kill", "/runs/list"]) {
      assert.equal((await sidecar.post(path, {}, headers)).status, 403);
    }
    await box.ok("gate credential revoke --id prom");
    assert.equal(await status("/metrics"), 401);
    await box.ok("audit");
  });
});
