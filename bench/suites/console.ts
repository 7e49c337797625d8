// The console in Chromium, on a store of 1,000,000 records.
import { chromium } from "playwright-core";
import { Stage } from "../../drills/stage.ts";
import { fillSample } from "../../examples/console/sample.ts";
import { fillGate, openGateAt } from "../gate_data.ts";
import { findPeer, HEDDLE, median, reportFigure } from "../measure.ts";

const SIZE = { leases: 10_000, records: Number(Deno.env.get("HEDDLE_BENCH_RECORDS") ?? 1_000_000) };
const TARGET = { atMost: 500 };
const ROUNDS = 7;
/** What shows that each screen has its content. */
const SCREENS = { inbox: ".review", activity: ".events li", agents: ".agents td", runs: ".diagram svg" };

export default async function consoleScreens(): Promise<void> {
  const executablePath = findPeer("chromium", "apt-get install chromium");
  if (executablePath === undefined) return;
  using stage = new Stage([HEDDLE], "heddle-bench-");
  await fillSample(stage);
  await using gate = await openGateAt(`${stage.dir}/state`);
  await fillGate(gate, SIZE);
  await using browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  await using undo = new AsyncDisposableStack();
  const served = undo.adopt(stage.spawn("console --port 0"), async (child) => {
    child.kill();
    await child.status;
  });
  await served.stdout.getReader().read();
  const link = (await stage.run("console --link")).trim();

  /** Times from an action until a test, which the page runs at each frame, passes. */
  async function timeUntil(test: string, act: () => Promise<unknown>): Promise<number> {
    const startMs = performance.now();
    await act();
    await page.evaluate(
      `new Promise(function look(done) { ${test} ? done() : requestAnimationFrame(() => look(done)) })`,
    );
    return performance.now() - startMs;
  }
  const report = (what: string, times: number[]): void =>
    reportFigure(`${what}, slowest of ${ROUNDS} (median ${Math.round(median(times))})`, {
      value: Math.max(...times),
      unit: "ms",
    }, TARGET);

  await page.goto(link);
  await page.waitForSelector(SCREENS.inbox);
  for (const [screen, selector] of Object.entries(SCREENS)) {
    const times = [];
    for (let round = 0; round < ROUNDS; round++) {
      await page.goto("about:blank");
      const open = () => page.goto(new URL(`#/${screen}`, link).href, { waitUntil: "commit" });
      times.push(await timeUntil(`document.querySelector("${selector}")`, open));
    }
    report(`loading the page at ${screen}`, times);
  }

  for (const [screen, selector] of Object.entries(SCREENS)) {
    const times = [];
    for (let round = 0; round < ROUNDS; round++) {
      await timeUntil(
        `document.querySelector("h1").textContent === "Not found"`,
        () => page.evaluate("location.hash = '#/none'"),
      );
      times.push(
        await timeUntil(`document.querySelector("${selector}")`, () => page.evaluate(`location.hash = "#/${screen}"`)),
      );
    }
    report(`going to ${screen}`, times);
  }

  await page.goto(new URL("#/inbox", link).href);
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    const call = { agentId: "support", tool: "refund", arguments: { cents: 70_000 + round }, tracked: true };
    times.push(
      await timeUntil(`document.body.textContent.includes("cents=${70_000 + round}")`, () => gate.admit(call)),
    );
  }
  report("from a call to its row in the inbox", times);
}
