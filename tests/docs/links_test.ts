import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { commandReference } from "../../tools/command_reference.ts";
import { namesIn } from "../../tools/project.ts";
import { ROOT } from "../sandbox.ts";

const PAGES = [ROOT, `${ROOT}/docs`].flatMap((dir) =>
  namesIn(dir).filter((name) => name.endsWith(".md")).map((name) => `${dir}/${name}`)
);

function proseOf(path) {
  return Deno.readTextFileSync(path).replace(/^```.*?^```$/gms, "");
}

function anchorsOf(path) {
  const headings = proseOf(path).match(/(?<=^#+ ).*/gm);
  return headings.map((heading) => heading.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"));
}

Deno.test("every relative link leads to a file, and to a heading if it names one", () => {
  const broken = PAGES.flatMap((page) =>
    (proseOf(page).match(/(?<=\]\()(?!https?:)[^)]+/g) ?? []).filter((link) => {
      const [file, anchor] = link.split("#");
      const path = file ? page.replace(/[^/]+$/, file) : page;
      return !existsSync(path) || (anchor !== undefined && !anchorsOf(path).includes(anchor));
    }).map((link) => `${page}: ${link}`)
  );
  assert.deepEqual(broken, []);
});

Deno.test("the command reference is what --help prints", async () => {
  const isCurrent = Deno.readTextFileSync(`${ROOT}/docs/commands.md`) === await commandReference();
  assert.ok(isCurrent, "docs/commands.md is out of date: run `deno task docs`");
});
