import assert from "node:assert/strict";
import { readArguments } from "./read_arguments.ts";

Deno.test("readArguments() finds every host, DeadBolt's keys first", () => {
  for (
    const [args, dest] of [
      [{ path: "/a", text: "see https://a.test", uri: "file:///a", href: "#top", endpoint: "/v1" }, undefined],
      [{ a: "https://z.test", b: { host: "b.test" }, url: " HTTPS://u:p@A.Test.:8/x" }, ["a.test", "b.test", "z.test"]],
      [{ urls: ["a.test/x", "//b.test"], smtpHost: "c.test:25", URL: "d.test" }, [
        "d.test",
        "c.test",
        "a.test",
        "b.test",
      ]],
      [{ ghost: "a.test", url: "data:text/plain,x" }, undefined],
      [{ callback_uri: "postgres://me@db.test/x" }, ["db.test"]],
      [{ host: "::1", url: "http://[0:0::1]:80", uri: "http://0x7f.1" }, ["::1", "127.0.0.1"]],
      [{ url: "https://bücher.test", uri: "https://%61.test" }, ["xn--bcher-kva.test", "a.test"]],
      [{ url: "https://a.test\\@b.test/" }, ["a.test", "b.test"]],
      [{ to: "\u0001ht\ttp:a.test", or: "https:\\\\b.test" }, ["b.test", "a.test"]],
      [{ url: `${" ".repeat(20_000)}https://a.test/${"x".repeat(20_000)}` }, ["a.test"]],
      [{ url: "postgres://app:secret#@db/x", host: "admin:secret" }, ["(not a host)"]],
      [{ url: "https://" }, ["(not a host)"]],
    ]
  ) assert.deepEqual(readArguments(args).dest, dest, JSON.stringify(args).slice(0, 200));
});

Deno.test("readArguments() never takes a long user name for the host", () => {
  for (const url of [`https://a.test:${"0".repeat(20_000)}@b.test`, `https://a.test${"\t".repeat(20_000)}.b.test`]) {
    assert.ok(readArguments({ url }).dest.some((name) => name !== "a.test"), url.slice(0, 30));
  }
  assert.deepEqual(readArguments({ to: `h${"\t".repeat(20_000)}ttp://b.test` }).dest, ["(not a host)"]);
});

Deno.test("readArguments() takes the first amount that can be spent", () => {
  for (
    const [args, usd] of [
      [{ cost: 3, usd: "2.5" }, 2.5],
      [{ amount: -1, items: [{ amount: "" }, { amount: "0x10" }, { cost: 4 }] }, 4],
      [{ amount: "lots", price: 1 }, undefined],
    ]
  ) assert.equal(readArguments(args).spendUsd, usd);
});

Deno.test("readArguments() refuses more hosts than the gate takes", () => {
  const urls = Array.from({ length: 1025 }, (_, index) => `https://h${index}.test`);
  assert.throws(() => readArguments({ urls }), /more than 1024 hosts/);
});
