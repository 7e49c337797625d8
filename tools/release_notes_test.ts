import assert from "node:assert/strict";
import { capture, ROOT } from "./project.ts";
import { releaseNotes } from "./release_notes.ts";

const changelog =
  "# Changelog\n\n## 1.2.30\n\nLater.\n\n## 1.2.3\n\n### Added\n\n- This.\n\n## 1.2.2\n\n## 1.2.1\n\nOld.\n";
const stated = { version: "1.2.3", packageVersion: "1.2.3", changelog, tag: "v1.2.3" };

Deno.test("releaseNotes() gives just the version's section, however its heading is written", () => {
  for (const heading of ["## 1.2.3", "## [1.2.3] - 2027-01-02", "## v1.2.3 (2027-01-02)"]) {
    const text = changelog.replace("## 1.2.3\n", `${heading}\n`);
    assert.equal(releaseNotes({ ...stated, changelog: text }), "### Added\n\n- This.");
    assert.equal(releaseNotes({ ...stated, changelog: text.replaceAll("\n", "\r\n") }), "### Added\n\n- This.");
  }
});

Deno.test("releaseNotes() refuses what disagrees with the version", () => {
  const version = (version) => ({ version, packageVersion: version, tag: undefined });
  for (
    const [change, message] of [
      [{ tag: "v1.2.4" }, /the tag is 'v1.2.4'; it has to be v1.2.3/],
      [{ tag: "1.2.3" }, /the tag is '1.2.3'/],
      [{ tag: "" }, /the tag is ''/],
      [{ packageVersion: "1.2.2" }, /package.json says 1.2.2/],
      [version("1.3.0"), /no section '## 1.3.0'/],
      [version("1.2.2"), /nothing under '## 1.2.2'/],
      [version("1.2.3-rc1"), /only X.Y.Z/],
    ]
  ) assert.throws(() => releaseNotes({ ...stated, ...change }), message);
});

Deno.test("this checkout can be released, but not under another tag", async () => {
  const command = [Deno.execPath(), "run", "-A", `${ROOT}/tools/release_notes.ts`];
  assert.match((await capture(command)).stdout, /\w/);
  await assert.rejects(capture([...command, "--tag", "v999.0.0"]), /exited 1\nnotes: .* the tag is 'v999.0.0'/);
});
