import assert from "node:assert/strict";
import { host } from "./host.ts";

Deno.test("host() gives the name that a client would look up", () => {
  const cases = [
    ["https://Example.COM:8443/a?b#c", "example.com"],
    ["https://example.com./", "example.com"],
    ["https://example.com@other.test/", "other.test"],
    ["https://other.test#@example.com", "other.test"],
    ["https://other.test/?u=https://example.com", "other.test"],
    ["https://ex%61mple.com", "example.com"],
    ["https://bücher.example", "xn--bcher-kva.example"],
    ["http://0x7f.1/", "127.0.0.1"],
    ["http://[::1]:80/", "[::1]"],
    ["ssh://git@Example.com/repo", "example.com"],
  ];
  for (const [url, expected] of cases) assert.equal(host(url), expected, url);
});

Deno.test("host() throws on what has no host, or two readings", () => {
  const urls = [
    "",
    "example.com",
    "//example.com",
    "https:example.com",
    "file:///x",
    "mailto:a@example.com",
    "https://",
  ];
  const ambiguous = ["https://example.com\\@other.test", "https://exam\tple.com", " https://example.com"];
  for (const url of [...urls, ...ambiguous, `https://${"é".repeat(5000)}`]) {
    assert.throws(() => host(url), /host\(\)/, url);
  }
});
