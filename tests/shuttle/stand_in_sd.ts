// Answers `create` and `show` as seeds' `sd` does, from one JSON file. `faults` maps a run to "fail", "hang" or "babble".
const [storePath, verb, ...args] = Deno.args;
const state = JSON.parse(Deno.readTextFileSync(storePath));
state.calls.push([verb, ...args]);

function save() {
  Deno.writeTextFileSync(`${storePath}.new`, JSON.stringify(state));
  Deno.renameSync(`${storePath}.new`, storePath);
}

function fail(code, message) {
  console.error(message);
  Deno.exit(code);
}

function parse() {
  const flags = {};
  const words = [];
  while (args.length > 0) {
    const arg = args.shift();
    const [, name, inline] = /^--(title|workflow-run|step|visit|labels)(?:=(.*))?$/s.exec(arg) ?? [];
    if (arg === "--json") continue;
    if (name === undefined && !arg.startsWith("-")) words.push(arg);
    else if (name === undefined || (inline === undefined && args[0].startsWith("-"))) fail(2, `unexpected '${arg}'`);
    else flags[name] = inline ?? args.shift();
  }
  return { flags, words };
}

async function seedId(flags) {
  const key = new TextEncoder().encode(`${flags["workflow-run"]}\n${flags.step}\n${flags.visit}\n0`);
  const number = BigInt(`0x${new Uint8Array(await crypto.subtle.digest("SHA-256", key)).slice(0, 16).toHex()}`);
  return `sd-w${[...number.toString(36).slice(-8)].reverse().join("")}`;
}

async function misbehave(runIri) {
  const fault = state.faults[runIri.split(":").at(-1)];
  if (fault === "fail") fail(7, "the store is unreachable");
  if (fault === "hang") await new Promise((resolve) => setTimeout(resolve, 60_000));
  if (fault === "babble") fail(0, "");
}

save();
const { flags, words } = parse();
if (verb === "create") {
  await misbehave(flags["workflow-run"]);
  const id = await seedId(flags);
  const [title, labels] = [flags.title ?? words[0], flags.labels?.split(",") ?? []];
  const fresh = { status: "open", outcome: null, closed_at: null };
  state.seeds[id] ??= { id, title, labels, workflow_run: flags["workflow-run"], ...fresh };
  save();
  console.log(JSON.stringify(state.seeds[id]));
} else {
  const seeds = words.map((id) => state.seeds[id] ?? fail(3, `no seed ${id}`));
  for (const seed of seeds) await misbehave(seed.workflow_run);
  console.log(JSON.stringify(seeds));
}
