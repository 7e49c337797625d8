// Files as editors, Windows and copying leave them.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { readBoundary, signBoundary } from "../../app/audit/boundary.ts";
import { readHeadersFile } from "../../gate/adapters/mcp/headers_file.ts";
import { tokenFromFile } from "../../gate/adapters/sidecar/operator_token.ts";
import { parseCheckpoints, signCheckpoint } from "../../seal/checkpoint.ts";
import { importSigningKey, privateKeyPem } from "../../seal/ed25519.ts";
import { operatorKeysOf, rememberOperator } from "../../shuttle/keys/operator.ts";
import { parseRegistrations } from "../../shuttle/keys/parse_registrations.ts";
import { hookBox } from "../hooks/hook_box.ts";
import { ROOT, sandbox } from "../sandbox.ts";

const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
const newKey = () => importSigningKey(privateKeyPem(), "a new key");

for (const [host, name] of [["codex", ".codex/hooks.json"], ["copilot", ".copilot/hooks/heddle.json"]]) {
  Deno.test(`doctor reports a byte order mark that hides the hook from ${host}, and install removes it`, async () => {
    await using box = await hookBox();
    const install = `gate hook install --host ${host} --agent a`;
    await box.ok(install);
    const clean = Deno.readFileSync(`${box.dir}/${name}`);
    const text = new TextDecoder().decode(clean);
    box.file(name, utf16(text));
    assert.match((await box.run("doctor")).stdout, /may run tools ungated: .*save it as UTF-8/);
    box.file(name, `\ufeff${text}`);
    assert.match((await box.run("doctor")).stdout, /runs tools ungated: .*starts with a byte order mark/);
    assert.match(await box.ok(install), /^installed in/m);
    assert.deepEqual(Deno.readFileSync(`${box.dir}/${name}`), clean);
  });
}

Deno.test("operator.pub keeps its comments, and is not overwritten when a key in it cannot be read", async () => {
  await using box = sandbox();
  const dirs = { keyDir: box.dir, stateDir: `${box.dir}/state` };
  const [a, b, c] = ["a", "b", "c"].map((digit) => digit.repeat(64));
  Deno.mkdirSync(`${box.dir}/heddle`);
  const path = box.file("heddle/operator.pub", `\ufeff# the old laptop\r\n ${a.toUpperCase()} \r\n\r\n${b}`);
  rememberOperator(dirs, c);
  assert.deepEqual(await operatorKeysOf(dirs), [a, b, c]);
  assert.match(Deno.readTextFileSync(path), /^# the old laptop/);
  for (const [content, reason] of [[utf16(a), /save it as UTF-8/], [a + b, /128 hex digits/], [a.slice(1), /63 hex/]]) {
    const before = Deno.readFileSync(box.file("heddle/operator.pub", content));
    assert.throws(() => rememberOperator(dirs, c), reason);
    assert.deepEqual(Deno.readFileSync(path), before);
  }
});

Deno.test("an operator's token in UTF-16 is refused, not taken for another token", async () => {
  await using box = sandbox();
  const path = box.file("operator.token", "\ufeffs3cret \r\n");
  Deno.chmodSync(path, 0o600);
  assert.equal(tokenFromFile(path), "s3cret");
  box.file("operator.token", utf16("s3cret\r\n"));
  assert.throws(() => tokenFromFile(path), /save it as UTF-8/);
});

Deno.test("a second Authorization header is refused, not joined to the first", async () => {
  await using box = sandbox();
  const path = box.file("headers", "Authorization: Bearer old\r\nauthorization: Bearer new\r\n");
  assert.throws(() => readHeadersFile(path), /line 2 of .* repeats the Authorization header/);
});

Deno.test("keys that were pasted with an indent are the same keys", async () => {
  await using box = sandbox();
  const printed = await box.ok("keys init alice");
  assert.deepEqual(parseRegistrations(printed.replace(/^/gm, "  "), "f"), parseRegistrations(printed, "f"));
});

Deno.test("checkpoints may end in any line break, and several indented ones are refused with the fix", async () => {
  const one = await signCheckpoint({ at: "2026-08-03T10:00:00Z", gate: null, workflows: null }, await newKey());
  assert.deepEqual(parseCheckpoints(`${JSON.stringify(one)}\r`.repeat(2), "f"), [one, one]);
  assert.throws(() => parseCheckpoints(`${JSON.stringify(one, null, 2)}\n`.repeat(2), "f"), /put each on one line/);
});

Deno.test("trailing spaces and blank lines do not invalidate a boundary", async () => {
  await using box = sandbox();
  const body = '["a","b","c"]\n["a","d","e"]\n';
  const text = await signBoundary({ gate: { id: "g", records: 1, head: "h" }, migrated: 0, body }, await newKey());
  assert.equal((await readBoundary(box.file("b", text.replaceAll("\n", " \r\n\r\n")), undefined)).body, body);
});

Deno.test("a bundle's history in UTF-16 is refused, not shown as empty or as tampered with", async () => {
  await using box = await hookBox();
  await box.ok(["define", `${ROOT}/examples/triage.json`]);
  await box.ok("bundle b");
  for (const name of ["b/evidence.jsonl", "b/runs.jsonl"]) {
    const text = Deno.readTextFileSync(`${box.dir}/${name}`);
    box.file(name, utf16(text));
    for (const args of ["audit b", "log --bundle b"]) {
      assert.match((await box.run(args)).stderr, new RegExp(`'${name}': it is not UTF-8`));
    }
    box.file(name, text);
  }
});
