// The least that an MCP server can do: `echo` gives back its text, `repeat` times over.
import process from "node:process";
import { createInterface } from "node:readline";

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, params: { arguments: { text, repeat = 1 } } } = JSON.parse(line);
  const result = { content: [{ type: "text", text: text.repeat(repeat) }] };
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, result })}\n`);
});
