import assert from "node:assert/strict";
import { parse } from "smol-toml";
import { withoutTerminals, withTerminals } from "./codex_terminals.ts";

const config = (text) => ({ host: "codex", path: "config.toml", text });

Deno.test("withoutTerminals() adds one setting however the features are written, and withTerminals() undoes it", () => {
  const texts = [
    "",
    'model = "x" # mine',
    '[features] # mine\napps = true\n\n[projects."/srv"]\ntrust_level = "trusted"\n',
    "[features]\r\napps = true\r\n",
    "[tui]\r\nx = 1\r\n",
    "features.apps = true\r\n",
    "features.apps = true\n[tui]\nx = 1\n",
    "features = { apps = true }\n",
    "features = {}",
    'note = """\n[features]\n"""\n',
  ];
  for (const text of texts) {
    const edited = withoutTerminals(config(text));
    const [before, after] = [text, edited].map((toml) => structuredClone(parse(toml)));
    assert.deepEqual(after, { ...before, features: { ...before.features, unified_exec_tty: false } });
    assert.equal(withoutTerminals(config(edited)), edited);
    if (text.includes("\r")) assert.doesNotMatch(edited, /[^\r]\n/);
    assert.equal(withTerminals(config(edited)), text);
  }
});

Deno.test("withoutTerminals() leaves to the user what it cannot or should not change", () => {
  const refusals = {
    "model = ": /is not TOML/,
    "features.hooks = false": /switches hooks off/,
    "[features]\nunified_exec_tty = true\n": /set 'unified_exec_tty = false'/,
    "features = { unified_exec_tty = true }": /set 'unified_exec_tty = false'/,
  };
  for (const [text, reason] of Object.entries(refusals)) assert.throws(() => withoutTerminals(config(text)), reason);
});
