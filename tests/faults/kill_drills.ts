import assert from "node:assert/strict";
import { count, drill, sized } from "./drill.ts";
import { faultBox } from "./fault_box.ts";
import { killer } from "./killers.ts";
import { survive } from "./round.ts";

/** For each job. Seven of them make 1,001 kills. */
const KILLS = sized(2, 143);
/** State is kept from round to round, but not for so long that auditing it takes over. */
const ROUNDS_PER_BOX = 30;

/** Declares the drill of each of these jobs. A kill counts only if it interrupted the work. */
export function killDrills(jobs) {
  for (const [name, job] of Object.entries(jobs)) {
    drill(`${name} survives SIGKILL`, async (dice) => {
      const where = {};
      let [kills, rounds] = [0, 0];
      while (kills < KILLS) {
        await using box = await faultBox();
        const kill = killer(box, dice);
        const strike = async (attempt) => {
          // Now and then the attempt to recover is killed too.
          for (let point; kills < KILLS && (point = await kill(attempt)) !== undefined;) {
            count(where, point);
            kills++;
            if (dice.below(2) === 0) break;
          }
        };
        for (let round = 0; round < ROUNDS_PER_BOX && kills < KILLS; round++, rounds++) {
          await survive(box, job, { round, dice, strike });
        }
        assert.ok(kills > 0, "no kill lands inside the work");
      }
      return { kills, rounds, where };
    });
  }
}
