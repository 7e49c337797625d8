// Commands, routes, hooks and library calls at a small size, a usual one and ten times that.
import { GATE_SHAPES } from "../growth/gate_shapes.ts";
import { HOST_SHAPES } from "../growth/host_shapes.ts";
import { RECORD_SHAPES } from "../growth/record_shapes.ts";
import type { Job, Shape } from "../growth/shape.ts";
import { WORKFLOW_SHAPES } from "../growth/workflow_shapes.ts";
import { median, reportRatio, scratch } from "../measure.ts";

const SCALE = 10;
const ROUNDS = 5;
/** What a job may cost at ten times the size, with half as much again for noise and colder caches. */
const TARGETS = { flat: { atMost: 1.5 }, linear: { atMost: 1.5 * SCALE } };

export default async function growth(): Promise<void> {
  // HEDDLE_BENCH_SHAPE picks the shapes whose name holds it.
  const wanted = Deno.env.get("HEDDLE_BENCH_SHAPE") ?? "";
  for (const shape of [GATE_SHAPES, WORKFLOW_SHAPES, RECORD_SHAPES, HOST_SHAPES].flat()) {
    if (shape.of.includes(wanted)) await measure(shape);
  }
}

async function measure(shape: Shape): Promise<void> {
  const sizes = [...shape.sizes, shape.sizes[1] * SCALE];
  console.log(` ${sizes.map((size) => size.toLocaleString("en-US")).join(" / ")} ${shape.of}`);
  await using stack = new AsyncDisposableStack();
  const made: Record<string, Job>[] = [];
  for (const size of sizes) made.push(await shape.make(stack.use(scratch()).dir, size, stack));
  for (const [name, { grows, once }] of Object.entries(made[0] ?? {})) {
    const timesMs = made.map((): number[] => []);
    for (let round = 0; round < (once ? 1 : ROUNDS); round++) {
      for (const [index, jobs] of made.entries()) {
        const startMs = performance.now();
        await jobs[name]?.run(round);
        timesMs[index]?.push(performance.now() - startMs);
      }
    }
    const [small = NaN, theirs = NaN, ours = NaN] = timesMs.map(median);
    reportRatio(`${name} (${small.toFixed(0)} ms when small)`, { ours, theirs, unit: "ms" }, TARGETS[grows]);
  }
}
