import assert from "node:assert/strict";
import { readHeadersFile } from "./headers_file.ts";

Deno.test("readHeadersFile() reads a file saved on Windows, and refuses one that a failed command left empty", () => {
  const path = Deno.makeTempFileSync();
  try {
    assert.throws(() => readHeadersFile(path), /contains no header/);
    Deno.writeTextFileSync(path, "\ufeff# Ours\r\nAuthorization: Bearer abc \r\n\r\n");
    assert.deepEqual([...readHeadersFile(path)], [["authorization", "Bearer abc"]]);
  } finally {
    Deno.removeSync(path);
  }
});
