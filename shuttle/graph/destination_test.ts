import assert from "node:assert/strict";
import { chooseDestination, rememberDestination } from "./destination.ts";

Deno.test("chooseDestination() takes the flag, the variable, the last used, shuttle's server, the embedded graph", () => {
  const stateDir = Deno.makeTempDirSync();
  using _ = { [Symbol.dispose]: () => Deno.removeSync(stateDir, { recursive: true }) };
  const choose = ({ server, ...more } = {}) => chooseDestination({ stateDir, env: () => server, ...more });
  assert.equal(choose(), "embedded");
  assert.equal(choose({ asShuttle: true }), "http://localhost:3030");
  Deno.writeTextFileSync(`${stateDir}/export-watermark.json`, '{"exported": 1}');
  assert.equal(choose(), "http://localhost:3030");
  rememberDestination(stateDir, "embedded");
  assert.equal(choose({ asShuttle: true }), "embedded");
  assert.equal(choose({ server: "HTTP://Quipu.example:80/base//" }), "http://quipu.example/base");
  assert.equal(choose({ server: "http://quipu.example", to: "embedded" }), "embedded");
  for (const to of ["", "quipu.example:3030", "file:///x"]) assert.throws(() => choose({ to }), /is not a destination/);
  assert.throws(() => choose({ to: "http://me:secret@quipu.example" }), ({ message }) => !message.includes("secret"));
});
