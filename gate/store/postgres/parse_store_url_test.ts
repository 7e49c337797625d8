import assert from "node:assert/strict";
import { parseStoreUrl } from "./parse_store_url.ts";

const modeOf = (url) => /sslmode=([\w-]+)/.exec(parseStoreUrl(url).driverUrl)[1];

Deno.test("parseStoreUrl() verifies any server on another host unless the URL says not to", () => {
  const modes = {
    "postgres://db.example.com/fleet": "verify-full",
    "postgres://10.0.0.5:6432/fleet": "verify-full",
    "postgres://127.0.0.1.example.com/fleet": "verify-full",
    "postgres://localhost:5432,db2:5432/fleet": "verify-full",
    "postgres://localhost/fleet?host=db.example.com": "verify-full",
    "postgres://localhost/fleet?sslrootcert=/ca.pem": "verify-full",
    "postgres://db.example.com/fleet?sslmode=disable": "disable",
    "postgresql://u:p@localhost/fleet": "prefer",
    "postgres://[::1]:5433/fleet": "prefer",
    "postgres:///fleet?host=/run/postgresql": "prefer",
  };
  for (const [url, mode] of Object.entries(modes)) assert.equal(modeOf(url), mode, url);
});

Deno.test("parseStoreUrl() names a store without its user or password", () => {
  const names = {
    "postgres://u:hunter2@db:5433/fleet\r\n": "postgres://db:5433/fleet",
    "postgres://u:hun@ter#2@db/fleet?schema=east": "postgres://db/fleet?schema=east",
    "postgres://db/fleet?user=u&password=hunter2": "postgres://db/fleet",
  };
  for (const [url, name] of Object.entries(names)) assert.equal(parseStoreUrl(url).name, name);
});

Deno.test("parseStoreUrl() refuses what it might misread, and quotes none of it", () => {
  const refusals = {
    "hunter2": /must have the form/,
    "mysql://u:hunter2@db/fleet": /must have the form/,
    "postgres://u:hunter2@db": /must have the form/,
    "postgres://u:hunter2@/fleet": /must have the form/,
    "postgres://u:hunter2/fleet": /must have the form/,
    "postgres://u:12/hunter2@db/fleet": /percent-encoded/,
    "postgres://u:a?hunter2@db/fleet": /percent-encoded/,
    "postgres://db/fleet?password=a&hunter2": /is not one of/,
    "postgres://db/fleet?sslmod=hunter2": /is not one of/,
    "postgres://db/fleet?sslmode=verify-full&sslmode=disable": /repeated/,
    "postgres://db/fleet?sslmode=hunter2": /sslmode that is one of/,
    "postgres://db/fleet?sslmode=verify-ca": /needs sslrootcert/,
    'postgres://db/fleet?schema=hunter2"': /must name a schema/,
  };
  for (const [url, why] of Object.entries(refusals)) {
    assert.throws(() => parseStoreUrl(url), ({ message }) => why.test(message) && !message.includes("hunter2"), url);
  }
});
