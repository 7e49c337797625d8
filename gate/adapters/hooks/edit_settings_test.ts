import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseJsonc } from "../../../seal/jsonc.ts";
import { withHook, withoutHook } from "./edit_settings.ts";

const settings = (text, host = "gemini") => ({ host, path: "settings.json", text });
const ENTRY = { command: "heddle gate hook --host gemini --agent a", timeoutSecs: 75 };
const valueOf = (text) => parseJsonc(text, "settings.json").value;

Deno.test("withoutHook() undoes withHook(), which can be repeated, however the settings are laid out", async () => {
  const groups = fc.array(fc.record({ hooks: fc.array(fc.record({ command: fc.string() })) }), { minLength: 1 });
  const hooks = fc.dictionary(fc.constantFrom("BeforeTool", "AfterTool", "Stop"), groups, { minKeys: 1 });
  const own = fc.record({ theme: fc.string(), hooks, list: fc.array(fc.nat()) }, { requiredKeys: [] });
  const layout = fc.tuple(fc.constantFrom(0, 2, 4, "\t"), fc.constantFrom("\n", "\r\n", " // a, b\n", " /* a, b */\n"));
  await fc.assert(
    fc.property(own, layout, (value, [indent, lineEnd]) => {
      const text = JSON.stringify(value, null, indent).replaceAll("\n", lineEnd);
      const installed = withHook(settings(text), ENTRY);
      assert.ok(valueOf(installed).hooks.BeforeTool.at(-1).hooks[0].command.startsWith(ENTRY.command));
      assert.deepEqual(valueOf(withHook(settings(installed), ENTRY)), valueOf(installed));
      const undone = withoutHook(settings(installed));
      assert.deepEqual(valueOf(undone), valueOf(text));
      assert.equal(undone.split("a, b").length, text.split("a, b").length);
      if (indent !== 0 && !lineEnd.includes("a, b")) assert.equal(undone, text);
    }),
    { seed: 10, numRuns: 100 },
  );
});

Deno.test("withoutHook() leaves the hooks that share a group with ours", () => {
  const text = (...commands) =>
    JSON.stringify({ hooks: { BeforeTool: [{ hooks: commands.map((command) => ({ command })) }] } });
  assert.equal(withoutHook(settings(text(ENTRY.command, "lint", ENTRY.command))), text("lint"));
});

Deno.test("withHook() refuses settings that are broken, or in which the host would not run the hook", () => {
  const refusals = [
    ["gemini", '{"a": 1,, }', /settings\.json:1:9: not JSON/],
    ["gemini", "[]", /must be an object/],
    ["gemini", '{"hooks": []}', /'hooks' must be an object/],
    ["gemini", '{"hooks": {"BeforeTool": {}}}', /'BeforeTool' must be a list/],
    ["gemini", '{"hooksConfig": {"enabled": false}}', /switches every hook off/],
    ["claude-code", '{"disableAllHooks": true}', /switches every hook off/],
    ["claude-code", '{"disableSkillShellExecution": false}', /a skill runs commands with no hook/],
    ["opencode", "export const Mine = () => ({});", /is not Heddle's plugin/],
    ["codex", "{ /* mine */ }", /has comments/],
  ];
  for (const [host, text, reason] of refusals) assert.throws(() => withHook(settings(text, host), ENTRY), reason);
});

Deno.test("withoutHook() takes out Claude Code's switch for skills only if withHook() put it in", () => {
  const entry = { ...ENTRY, command: "heddle gate hook --host claude-code --agent a" };
  for (const text of ['{\n  "model": "x"\n}', '{\n  "disableSkillShellExecution": true\n}']) {
    const once = withHook(settings(text, "claude-code"), entry);
    const twice = withHook(settings(once, "claude-code"), entry);
    assert.equal(valueOf(twice).disableSkillShellExecution, true);
    assert.equal(withoutHook(settings(twice, "claude-code")), text);
  }
});
