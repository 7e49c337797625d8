import assert from "node:assert/strict";
import { audit } from "../../app/audit/audit.ts";
import { openGate } from "../../app/open_gate.ts";
import { TOKEN } from "../gate/sidecar.ts";
import { fileLogBox } from "../shuttle/fixtures.ts";

/** A sandbox with both halves' state under `home`, which is there and empty. */
export async function faultBox() {
  const box = await fileLogBox();
  const home = `${box.dir}/.local/state`;
  Deno.mkdirSync(home, { recursive: true, mode: 0o700 });
  // The sandbox's own engine is open already, and looks for keys by way of this.
  Deno.mkdirSync(`${box.dir}/.config`);
  Deno.symlinkSync(home, `${box.dir}/.config/shuttle`);
  Object.assign(box.env, { HEDDLE_HOME: home, QUIPU_SERVER: "embedded", DEADBOLT_TOKEN: TOKEN });
  const getEnv = (name) => box.env[name];
  return {
    ...box,
    home,
    getEnv,
    // Both are closed again before the executable runs, which then has its files to itself.
    async withGate(work) {
      await using gate = await openGate({}, { env: getEnv });
      return await work(gate);
    },
    async withShuttle(work) {
      using shuttle = box.open();
      return await work(shuttle);
    },
    async assertAudits() {
      assert.deepEqual((await audit({ env: getEnv })).findings, []);
    },
  };
}
