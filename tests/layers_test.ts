import assert from "node:assert/strict";
import { dirname, join } from "node:path/posix";
import { sourceFiles } from "../tools/source_files.ts";

const BASE = ["seal", "host", "version.ts"];
const MAY_IMPORT = {
  cmd: ["app", "gate", "shuttle", "quipu", "drills", ...BASE],
  drills: ["app", "gate", "shuttle", "quipu", ...BASE],
  app: ["gate", "shuttle", "quipu", "clients", ...BASE],
  clients: [],
  gate: BASE,
  shuttle: ["quipu", ...BASE],
  quipu: BASE,
  seal: ["host"],
  host: [],
};

/** The parts of each half. A part may import only those before it. */
const ORDER = {
  gate: "model decide store controls effects policy admit evidence reviews recovery adapters".split(" "),
  shuttle: "model log shuttle.ts keys definition runs reconcile graph".split(" "),
};

/** Packages and runtime internals, with the one place that may import each. */
const ONLY_IMPORTER = {
  "@marcbachmann/cel-js": "gate/policy/cel/",
  "node:_http_common": "gate/adapters/sidecar/http_parser.ts",
};

const SOURCES = sourceFiles().map((file) => [file, Deno.readTextFileSync(`${import.meta.dirname}/../${file}`)]);

/** Every relative import, type imports and `import()` included, with both paths split into their parts. */
const IMPORTS = SOURCES.flatMap(([file, source]) =>
  [...source.matchAll(/(?:from |import ?\(?\s*)"(\.[^"]+)"/g)].map(([, specifier]) => ({
    text: `${file} imports ${specifier}`,
    from: file.split("/"),
    to: join(dirname(file), specifier).split("/"),
  }))
);

Deno.test("top-level folders import one way", () => {
  const breaches = IMPORTS.filter(({ from: [from], to: [to] }) =>
    from in MAY_IMPORT && from !== to && !MAY_IMPORT[from].includes(to)
  );
  assert.deepEqual(breaches.map(({ text }) => text), []);
});

Deno.test("every file of the gate or the workflow engine is in a listed layer", () => {
  const strays = SOURCES.map(([file]) => file.split("/")).filter(([top, part]) => ORDER[top]?.includes(part) === false);
  assert.deepEqual(strays, []);
});

Deno.test("a layer imports only from earlier layers", () => {
  const breaches = IMPORTS.filter(({ from: [top, from], to: [toTop, to] }) =>
    top in ORDER && top === toTop && ORDER[top].indexOf(to) > ORDER[top].indexOf(from)
  );
  assert.deepEqual(breaches.map(({ text }) => text), []);
});

for (const [name, place] of Object.entries(ONLY_IMPORTER)) {
  Deno.test(`only ${place} uses ${name}`, () => {
    const users = SOURCES.filter(([, source]) => source.includes(`"${name}"`)).map(([file]) => file);
    assert.ok(users.length > 0);
    assert.deepEqual(users.filter((file) => !file.startsWith(place)), []);
  });
}
