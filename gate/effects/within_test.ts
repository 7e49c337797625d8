import assert from "node:assert/strict";
import * as fc from "fast-check";
import { within } from "./within.ts";

/** A root with links of every kind, beside a directory whose name starts like the root's. */
function tree() {
  const top = Deno.realPathSync(Deno.makeTempDirSync());
  const root = `${top}/root`;
  for (const dir of ["root/sub/deep", "root-other", "out/dir"]) Deno.mkdirSync(`${top}/${dir}`, { recursive: true });
  Deno.writeTextFileSync(`${root}/file`, "");
  const links = {
    "root/link": `${top}/out/dir`,
    "root/relative": "../out",
    "root/chain": "link",
    "root/dangling": "../out/absent",
    "root/inward": "sub/deep",
    "root/loop": "loop",
    "root/caf\u00e9": "../out",
    "alias": "root",
  };
  for (const [path, target] of Object.entries(links)) Deno.symlinkSync(target, `${top}/${path}`);
  return { top, root, [Symbol.dispose]: () => Deno.removeSync(top, { recursive: true }) };
}

Deno.test("within() is true under the root, for files that exist and files that do not", () => {
  using at = tree();
  const paths = ["", "/", "/file", "/new.txt", "/a/b/c", "//sub/./x", "/sub/../x", "/inward/x", "/..x", "/../root/x"];
  for (const root of [at.root, `${at.root}/`, `${at.top}/alias`, `${at.top}/out/../root`]) {
    for (const path of paths) assert.equal(within(at.root + path, root, undefined), true, `${path} in ${root}`);
  }
  assert.equal(within(`${at.top}/alias/x`, at.root, undefined), true);
  assert.equal(within("sub/x", at.root, at.root), true);
  assert.equal(within(`${at.top}/later/x`, `${at.top}/later`, undefined), true);
  assert.equal(within(at.root, "/", undefined), true);
});

Deno.test("within() is false for each way out", () => {
  using at = tree();
  const paths = [
    ...["/..", "/../x", "/sub/../../x", "/absent/../../x", "-other/x", "x"],
    ...["/link", "/link/new.txt", "/link/a/b", "/relative/x", "/chain/x", "/dangling", "/dangling/x"],
    "/absent/../link/x",
  ];
  for (const path of paths) assert.equal(within(at.root + path, at.root, undefined), false, path);
  assert.equal(within("../x", at.root, at.root), false);
  assert.equal(within("x", at.root, `${at.root}/link`), false);
});

Deno.test("within() throws where the answer depends on the reader, so that require and deny both refuse", () => {
  using at = tree();
  const cases = [
    ...["~", "~/x", "~root/x", "$HOME/x", "file:///x", " /x", '"/x"', `${at.root}/.. `].map((
      path,
    ) => [path, /in full/]),
    [`${at.root}/link/../x`, /two ways/],
    [`${at.root}/inward/../../x`, /two ways/],
    [`${at.root}/loop`, /cannot be read/],
    [`${at.root}/file/x`, /cannot be read/],
    [`${at.root}/${"n".repeat(300)}`, /cannot be read/],
    [`${at.root}/${"a/".repeat(3000)}`, /longer than/],
    ...["", "a\0b", "a\ud800"].map((path) => [path, /not a path/]),
  ];
  if (Deno.build.os === "linux") {
    cases.push(["/proc/self/cwd/x", /each process/], [`${at.root}/cafe\u0301/x`, /Unicode/]);
  }
  for (const [path, message] of cases) assert.throws(() => within(path, at.root, at.root), message, path);
  assert.throws(() => within("x", at.root, undefined), /no directory/);
  assert.throws(() => within("x", at.root, "sub"), /no directory/);
  assert.throws(() => within(at.root, "root", at.top), /root is not an absolute path/);
});

Deno.test("within() agrees with where a write really lands", async () => {
  using at = tree();
  const part = fc.constantFrom("..", ".", "sub", "deep", "link", "relative", "chain", "inward", "root", "out", "alias");
  let landed = 0;
  const property = fc.property(fc.array(part, { maxLength: 4 }), (parts) => {
    const path = [at.root, "sub/deep/../..", ...parts, "new"].join("/");
    let said, dir;
    try {
      said = within(path, at.root, undefined);
      dir = Deno.realPathSync(path.slice(0, -"new".length));
    } catch {
      return;
    }
    landed++;
    assert.equal(said, `${dir}/`.startsWith(`${at.root}/`), path);
  });
  await fc.assert(property, { seed: 1, numRuns: 1500 });
  assert.ok(landed > 300);
});
