import assert from "node:assert/strict";
import { ROOT } from "./sandbox.ts";

Deno.test("the demo plays to its end", async () => {
  const demo = new Deno.Command(Deno.execPath(), { args: ["run", "-A", "examples/demo/main.ts"], cwd: ROOT });
  const { code, stdout, stderr } = await demo.output();
  const text = new TextDecoder().decode(stdout);
  assert.equal(code, 0, text + new TextDecoder().decode(stderr));
  assert.match(text, /c0ffee +DENIED.*4f2a91 +allowed.*4f2a91 +DENIED.*verified.*denied: killed/s);
});
