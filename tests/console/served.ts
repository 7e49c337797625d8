// A running console, and its API as the page calls it.
import assert from "node:assert/strict";

/** Reads a process's output a line at a time. */
export function lineReader(child) {
  const chunks = child.stdout.pipeThrough(new TextDecoderStream())[Symbol.asyncIterator]();
  let text = "";
  return async () => {
    while (!text.includes("\n")) {
      const { done, value } = await chunks.next();
      if (done) assert.fail(`the process ended: ${await new Response(child.stderr).text()}`);
      text += value;
    }
    const [line] = text.split("\n", 1);
    text = text.slice(line.length + 1);
    return line;
  };
}

/** Starts a console in a sandbox or on a stage, which must have a store. */
export async function startConsole(box, flags = ["--port", "0"]) {
  const child = box.spawn(["console", ...flags]);
  const nextLine = lineReader(child);
  const [, origin, port] = /^heddle console (\S+) on 127.0.0.1:(\d+)$/.exec(await nextLine());
  const link = await nextLine();

  /** Calls a route, and gives its status and body. */
  async function api(name, input = {}, token = "", headers = { origin }) {
    const response = await fetch(`http://127.0.0.1:${port}/api/${name}`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, ...headers },
      body: typeof input === "string" ? input : JSON.stringify(input),
    });
    return { status: response.status, body: await response.json() };
  }
  const signIn = async (url = link) => (await api("signInOperator", { secret: url.split("/").at(-1) })).body;
  return { child, origin, port, link, api, signIn };
}
