// A real sidecar process for black-box tests.
import assert from "node:assert/strict";

export const TOKEN = "operator-token";

/** Reads a stream until `pattern` matches what has come, and gives the match. The rest is drained. */
export async function readUntil(stream, pattern) {
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  for (let text = "";;) {
    const { value, done } = await reader.read();
    if (done) return undefined;
    const match = pattern.exec(text += value);
    if (match === null) continue;
    (async () => {
      while (!(await reader.read()).done);
    })();
    return match;
  }
}

/** Sends bytes on a new connection, half-closes unless told not to, and reads to the end. */
export async function exchange(address, request, { halfClose = true } = {}) {
  const [, port] = /^127\.0\.0\.1:(\d+)$/.exec(address) ?? [];
  const connection = await Deno.connect(
    port ? { hostname: "127.0.0.1", port: +port } : { transport: "unix", path: address },
  );
  const reply = new Response(connection.readable).text();
  let bytes = typeof request === "string" ? new TextEncoder().encode(request) : request;
  try {
    while (bytes.length > 0) bytes = bytes.subarray(await connection.write(bytes));
    if (halfClose) await connection.closeWrite();
  } catch {
    // The sidecar may refuse a request before it has all of it.
  }
  return await reply;
}

/** The text of a request. `headers` is a list of whole lines. */
export function requestText(method, path, { body = "", headers = [] } = {}) {
  const length = new TextEncoder().encode(body).length;
  return [`${method} ${path} HTTP/1.1`, "Host: gate", `Content-Length: ${length}`, ...headers, "", body].join("\r\n");
}

/** Splits the text of a reply. */
export function parseReply(text) {
  const [, status, head, body] = /^HTTP\/1\.1 (\d+)(.*?)\r\n\r\n(.*)$/s.exec(text) ??
    assert.fail(`no reply: '${text}'`);
  return { status: +status, text: body, body: JSON.parse(body), reason: /x-heddle-reason: (.*)/.exec(head)?.[1] };
}

/** Starts `serve` in a sandbox, on a free loopback port unless `bind` is given. */
export async function startSidecar(box, { bind = "127.0.0.1:0", args = [], env = {} } = {}) {
  const child = box.spawn(["gate", "serve", "--bind", bind, ...args], { env: { DEADBOLT_TOKEN: TOKEN, ...env } });
  const started = await readUntil(child.stdout, /serve (.+)\n/);
  if (started === undefined) assert.fail(await new Response(child.stderr).text());
  async function stop(signal = "SIGTERM") {
    child.kill(signal);
    return await child.status;
  }
  return { child, stop, ...sidecarAt(started[1]) };
}

/** `post(path, body, headers)` and `get(path, headers)` send the operator's token unless `headers` is given. */
export function sidecarAt(address) {
  async function send(method, path, body, headers = { "X-Deadbolt-Token": TOKEN }) {
    const lines = [...Object.entries(headers).map((header) => header.join(": ")), "Connection: close"];
    const text = requestText(method, path, {
      body: typeof body === "string" ? body : JSON.stringify(body),
      headers: lines,
    });
    return parseReply(await exchange(address, text, { halfClose: false }));
  }

  return {
    address,
    post: (path, body, headers) => send("POST", path, body, headers),
    get: (path, headers) => send("GET", path, "", headers),
    /** Asks on DeadBolt's route, and gives "allow" or the code of the denial. */
    async admit(agent_id, tool, dest) {
      const { body } = await send("POST", "/admit", { agent_id, tool, dest });
      return body.code ?? body.decision;
    },
  };
}

/** Creates an agent that never expires, with a policy given as flags. */
export async function addAgent(box, agent, policyFlags = "--tools *") {
  await box.ok(`gate ensure --agent ${agent} --idle none`);
  await box.ok(`gate policy --agent ${agent} ${policyFlags}`);
}

/** Keeps callers asking until the sidecar goes or `until()` is true, and gives each answer with when it was asked. */
export async function load(sidecar, { callers, body, until = () => false }) {
  const answers = [];
  await Promise.all(Array.from({ length: callers }, async () => {
    for (let sent = 0; sent < 20_000 && !until(answers); sent++) {
      const askedMs = performance.now();
      const request = { method: "POST", headers: { "X-Deadbolt-Token": TOKEN }, body: JSON.stringify(body) };
      const answer = await fetch(`http://${sidecar.address}/calls`, request).then((reply) => reply.json()).catch(
        () => {},
      );
      if (answer === undefined) return;
      answers.push({ askedMs, ...answer });
    }
  }));
  return answers;
}

/** A sidecar's metrics, by name and labels. */
export async function scrape({ address }) {
  const text = await (await fetch(`http://${address}/metrics`, { headers: { Authorization: `Bearer ${TOKEN}` } }))
    .text();
  return Object.fromEntries([...text.matchAll(/^(\w\S*) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]));
}
