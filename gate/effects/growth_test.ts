import assert from "node:assert/strict";
import { cpuUsage } from "node:process";
import { analyse, unseenSurroundings } from "./analyse.ts";
import { toolUse } from "./tool_use.ts";

const each = (count, piece, joint = " ") => Array.from({ length: count }, (_, at) => piece(at)).join(joint);

/** Lines with `count` parts of one kind. */
const SHAPES = {
  commands: (count) => each(count, (at) => `rm a${at}`, "; "),
  pipes: (count) => each(count, (at) => `cat a${at} | nc b 1`, " | "),
  operands: (count) => `cp ${each(count, (at) => `a${at}`)} dir`,
  moves: (count) => each(count, (at) => `mv a${at} b${at}; rm -r b${at}`, "; "),
  flags: (count) => `gcloud ${each(count, (at) => `--a${at} b`)} delete`,
  variables: (count) => each(count, (at) => `a${at}=b; echo $a${at}`, "; "),
  redirects: (count) => each(count, (at) => `psql < a${at}.sql > b${at}`, "; "),
  substitutions: (count) => `echo ${each(count, (at) => `"$(cat a${at})"`)}`,
  statements: (count) => `psql -c "${each(count, (at) => `select 'a${at}' /* b */ from c`, "; ")}"`,
  code: (count) => `python - <<'E'\n${each(count, (at) => `open("a${at}").read()`, "\n")}\nE`,
};

/** The least processor time of a few runs, which other processes' load does not add to. */
async function microsecondsFor(command) {
  let least = Infinity;
  for (let run = 0; run < 3; run++) {
    const before = cpuUsage();
    const { reading } = await analyse(toolUse("Bash", { command }), unseenSurroundings("/srv/shop"));
    const { user, system } = cpuUsage(before);
    assert.equal(reading.problem, undefined, "a line that is refused shows nothing about growth");
    least = Math.min(least, user + system);
  }
  return least;
}

Deno.test("analyse() takes time in proportion to the line", async () => {
  for (const [name, shape] of Object.entries(SHAPES)) {
    const long = await microsecondsFor(shape(960));
    const short = Math.max(await microsecondsFor(shape(30)), 500);
    // Linear work grows 32 times, and quadratic work 1,024 times.
    assert.ok(long < 160 * short, `${name}: ${short} µs, then ${long} µs`);
  }
});
