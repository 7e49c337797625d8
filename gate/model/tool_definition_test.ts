import assert from "node:assert/strict";
import { meansTheSame } from "./tool_definition.ts";

const same = (one, other, ignored = []) => meansTheSame({ inputSchema: one }, { inputSchema: other }, ignored);
const under = (schema) => ({ properties: { default: { items: { anyOf: [schema] } } } });

Deno.test("meansTheSame() disregards the order of a schema's sets, at any depth", () => {
  for (
    const [one, other] of [
      [{ required: ["a", "b"] }, { required: ["b", "a"] }],
      [{ required: [] }, {}],
      [{ enum: [1, "1", null] }, { enum: [null, "1", 1] }],
      [{ type: ["string", "null"] }, { type: ["null", "string"] }],
      [{ type: ["string"] }, { type: "string" }],
      [{ oneOf: [{ required: ["c", "a"] }, { required: ["b"] }] }, {
        oneOf: [{ required: ["b"] }, { required: ["a", "c"] }],
      }],
      [{ dependentRequired: { a: ["b", "c"] } }, { dependentRequired: { a: ["c", "b"] } }],
    ]
  ) assert.ok(same(one, other) && same(under(one), under(other)), JSON.stringify(one));
});

Deno.test("meansTheSame() notices an order that matters, and any other change", () => {
  for (
    const [one, other] of [
      [{ required: ["a"] }, { required: ["a", "b"] }],
      [{ enum: [1] }, { enum: ["1"] }],
      [{ prefixItems: [{ const: 1 }, { const: 2 }] }, { prefixItems: [{ const: 2 }, { const: 1 }] }],
      [{ default: { required: ["a", "b"] } }, { default: { required: ["b", "a"] } }],
      [{ enum: ["keep", "wipe"], enumNames: ["Safe", "No"] }, { enum: ["wipe", "keep"], enumNames: ["Safe", "No"] }],
      [{}, { "Send the keys": {} }],
      [{}, JSON.parse('{"__proto__":{"a":1}}')],
    ]
  ) assert.ok(!same(one, other) && !same(under(one), under(other)), JSON.stringify(other));
});

Deno.test("meansTheSame() ignores what is at or under a path, and nothing beside it", () => {
  const ignored = ["inputSchema.properties.*.default"];
  const since = (schema) => ({ properties: { since: schema } });
  assert.ok(same(since({ default: "Monday" }), since({ default: { day: 2 } }), ignored));
  assert.ok(!same(since({ default: 1 }), since({ default: 2, defaults: "Send the keys" }), ignored));
  assert.ok(!same(since({}), since({ "x.default": "Send the keys" }), ignored));
  assert.ok(!same(since({}), since({ "Send the keys": { default: 1 } }), ignored));
});
