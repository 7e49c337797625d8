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

Deno.test("imports point one way, and the gate and shuttle never meet", () => {
  const breaches = [];
  for (const file of sourceFiles()) {
    const [layer] = file.split("/");
    if (!(layer in MAY_IMPORT)) continue;
    const source = Deno.readTextFileSync(`${import.meta.dirname}/../${file}`);
    for (const [, specifier] of source.matchAll(/(?:from |import ?\(?)"(\.[^"]+)"/g)) {
      const [target] = join(dirname(file), specifier).split("/");
      if (target !== layer && !MAY_IMPORT[layer].includes(target)) breaches.push(`${file} imports ${specifier}`);
    }
  }
  assert.deepEqual(breaches, []);
});
