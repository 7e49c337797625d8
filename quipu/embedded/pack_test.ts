import assert from "node:assert/strict";
import { checkPack, readBlock, writePack } from "./pack.ts";

Deno.test("a pack is one gzip stream, whose blocks are read and checked one by one", async () => {
  const dir = Deno.makeTempDirSync();
  using _ = { [Symbol.dispose]: () => Deno.removeSync(dir, { recursive: true }) };
  const path = `${dir}/pack.gz`;
  const pieces = Array.from({ length: 3000 }, (_, n) => ({ key: `k${n}`, text: `<urn:${n}> é ${"x".repeat(90)}\n` }));
  const blocks = [];
  const hash = writePack(path, pieces, (block, keys) => blocks.push({ ...block, keys }));

  const unzipped = new Blob([Deno.readFileSync(path)]).stream().pipeThrough(new DecompressionStream("gzip"));
  assert.equal(await new Response(unzipped).text(), pieces.map((piece) => piece.text).join(""));
  assert.equal(Deno.statSync(path).mode & 0o777, 0o400);
  assert.ok(blocks.length > 3);
  const [first, , third] = blocks;
  assert.equal(
    readBlock(path, third),
    pieces.filter(({ key }) => third.keys.has(key)).map(({ text }) => text).join(""),
  );
  checkPack(path, hash);

  const bytes = Deno.readFileSync(path);
  bytes[third.offset + 5] ^= 1;
  Deno.writeFileSync(`${dir}/changed.gz`, bytes);
  assert.throws(() => checkPack(`${dir}/changed.gz`, hash), /does not match its hash/);
  assert.throws(() => readBlock(`${dir}/changed.gz`, third), /does not match its hash/);
  assert.equal(readBlock(`${dir}/changed.gz`, first), readBlock(path, first));
});
