// Replays what two generations of shuttle did, from the recordings in the directory that SHUTTLE_VECTORS names.
import assert from "node:assert/strict";
import { privateKeyPem } from "../../seal/ed25519.ts";
import { encodeLine } from "../../shuttle/model/encode_line.ts";
import { upstreamMessage } from "../../shuttle/model/seal_record.ts";
import { workflowBox } from "../shuttle/fixtures.ts";

const VECTORS = Deno.env.get("SHUTTLE_VECTORS");
const read = (path) => Deno.readTextFileSync(`${VECTORS}/${path}`);
const linesOf = (path) => read(path).split("\n").filter(Boolean);
const recordsOf = (path) => linesOf(path).map((line) => JSON.parse(line));
const AS_SHUTTLE = { as: "shuttle" };

async function boxWithKeys() {
  const box = await workflowBox();
  Deno.mkdirSync(box.keyDir, { recursive: true });
  for (const [agent, seed] of Object.entries(JSON.parse(read("test-agents.json")))) {
    Deno.writeTextFileSync(`${box.keyDir}/${agent}.pk8`, privateKeyPem(Uint8Array.fromHex(seed)), { mode: 0o600 });
  }
  Deno.symlinkSync(`${VECTORS}/inputs`, `${box.dir}/inputs`);
  return box;
}

/** What we print in the three places where we differ on purpose. */
function expected({ argv, exit, stdout, stderr }) {
  if (/version/.test(argv[0])) return { code: 0, stdout: /^shuttle \d+\.\d+\.\d+\n$/ };
  if (/already exists; use a new name/.test(stderr)) {
    return { code: 0, stdout: "defined workflow 'triage' (record 26)\n" };
  }
  if (argv[0] !== "keys") return { code: exit, stdout };
  const same = recordsOf("legacy/local-transcript.jsonl").find((entry) => String(entry.argv) === String(argv));
  return { code: exit, stdout: same.stdout };
}

for (const generation of ["legacy", "w3id"]) {
  Deno.test(`the ${generation} transcript replays with the same output, exit codes and signatures`, async () => {
    await using box = await boxWithKeys();
    const sd = box.standInSd();
    for (const entry of recordsOf(`${generation}/local-transcript.jsonl`)) {
      const { argv, stdin: input, close_seed: id, outcome, closed_at } = entry;
      if (id !== undefined) {
        sd.change(({ seeds }) => Object.assign(seeds[id], { status: "closed", outcome, closed_at }));
        continue;
      }
      const { code, stdout, stderr } = await box.run(argv, { ...AS_SHUTTLE, input });
      const want = expected(entry);
      assert.equal(code, want.code, `${argv}: ${stderr}`);
      (want.stdout instanceof RegExp ? assert.match : assert.equal)(stdout, want.stdout);
      if (code !== 2) assert.equal(stderr.replace(/^.*: warning: .*\n/gm, ""), code === 0 ? "" : entry.stderr);
      // Our refusals may add a place before shuttle's words, and advice after them.
      else assert.ok(stderr.includes(/^shuttle: ([^;(\n]*[^;( \n])/.exec(entry.stderr)[1]), `${argv}: ${stderr}`);
    }

    const ours = box.records();
    recordsOf(`${generation}/state/runs.jsonl`).forEach((theirs, seq) => {
      if (theirs.type === "define") return;
      const { seal: _seal, ...record } = ours[seq];
      // `reconcile` signs the time at which it ran.
      const differing = theirs.evidence ? { at: record.at, signature: record.signature } : {};
      assert.deepEqual(record, { signature: record.signature, ...theirs, ...differing });
    });
    const creates = (calls) => new Set(calls.filter(([verb]) => verb === "create").map((call) => JSON.stringify(call)));
    assert.deepEqual(
      creates(sd.read().calls),
      creates(recordsOf(`${generation}/sd-calls.jsonl`).map(({ argv }) => argv)),
    );
  });

  Deno.test(`the ${generation} state directory opens unchanged, continues and audits`, async () => {
    await using box = await boxWithKeys();
    const original = read(`${generation}/state/runs.jsonl`);
    box.append(original);
    const listing = recordsOf(`${generation}/local-transcript.jsonl`).findLast(({ argv }) => String(argv) === "status");
    assert.equal(await box.ok("status", AS_SHUTTLE), listing.stdout);
    assert.equal(box.text(), original);

    await box.ok("advance 🧵-1 --step work --agent zoë", AS_SHUTTLE);
    await box.ok("advance 🧵-1 --step finish --agent agent-a", AS_SHUTTLE);
    assert.equal(await box.ok("status 🧵-1", AS_SHUTTLE), "🧵-1\ttriage\tdone\tterminal\t3 events\n");
    assert.ok(box.text().startsWith(original));
    box.file("keys.json", await box.ok("keys list --json"));
    assert.match(await box.ok("audit --keys keys.json"), /28 records, 8 runs, 23 unsealed.*\nverified\n$/);

    box.rewrite((lines) => void (lines[3] = lines[3].replace("23:59:30", "23:59:31")));
    box.forgetIndex();
    assert.match((await box.run("audit --keys keys.json")).stdout, /run 'run-1' is damaged at record 3: its signature/);
  });

  Deno.test(`each ${generation} line is encoded as we encode it`, () => {
    for (const line of linesOf(`${generation}/state/runs.jsonl`)) assert.equal(encodeLine(JSON.parse(line)), line);
  });
}

Deno.test("each recorded signature is over the message that we build", () => {
  const signed = recordsOf("w3id/state/runs.jsonl").filter(({ signature }) => signature !== undefined);
  assert.deepEqual(
    signed.map((record) => [upstreamMessage(record, "urn:shuttle:"), record.signature]),
    recordsOf("signatures.jsonl").map(({ message, signature }) => [message, signature]),
  );
});
