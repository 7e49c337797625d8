import assert from "node:assert/strict";
import { isHost } from "./destination.ts";

Deno.test("isHost() takes names and addresses, with a numeric port", () => {
  for (const text of ["a", "db.example.com.", "_srv.A-b.test:5432", "10.0.0.1:80", "::1", "[fe80::1]:65535"]) {
    assert.ok(isHost(text), text);
  }
});

Deno.test("isHost() refuses what may hold a secret", () => {
  const texts = ["", "admin:secret", "admin:123456", "u:p@h", "a/b", "a..b", "dead:beef", "[a]:1", "x".repeat(64)];
  for (const text of texts) assert.ok(!isHost(text), text);
});
