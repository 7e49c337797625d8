import { emptyProgram, HEDDLE, medianMs, reportRatio, runOk, scratch } from "../measure.ts";

/** What it costs to start at all. */
export default async function startup(): Promise<void> {
  using home = scratch();
  const { empty, version } = await medianMs({
    empty: emptyProgram(home.dir),
    version: () => runOk([HEDDLE, "version"]),
  });
  reportRatio("version, beside an empty Deno program", { ours: version, theirs: empty, unit: "ms" }, { atMost: 1.5 });
}
