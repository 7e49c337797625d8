// Runs the suites in bench/suites/, or only those named. Each prints ratios measured side by side in this one run.
const suites = [...Deno.readDirSync(`${import.meta.dirname}/suites`)].map(({ name }) => name.replace(/\.ts$/, ""));
const unknown = Deno.args.filter((name) => !suites.includes(name));
if (unknown.length > 0) {
  console.error(`no suite named ${unknown.join(", ")}; there are: ${suites.sort().join(", ")}`);
  Deno.exit(2);
}

// The suites make gates of their own, and must never load a real fleet.
Deno.env.delete("HEDDLE_STORE");

let failed = false;
for (const name of Deno.args.length > 0 ? Deno.args : suites.sort()) {
  console.log(`\n${name}`);
  try {
    await (await import(`./suites/${name}.ts`)).default();
  } catch (error) {
    failed = true;
    console.error(`  FAILED: ${error instanceof Error ? error.message : error}`);
  }
}
Deno.exit(failed ? 1 : 0);
