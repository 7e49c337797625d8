// A loopback relay in front of the test's own server, which can lose what passes through it.
import { freshStoreUrl } from "../../test_store.ts";

/** Less than a commit's last statement, so that those before it arrive whole. */
const WITHHELD_BYTES = 10;

/**
 * `url` reaches a fresh store through the relay, and `directUrl` the same store around it. `onSend(text)` sees each
 * message to the server, and may answer "cut before", "cut after", "freeze" or "freeze midway".
 */
export function startRelay(directUrl = freshStoreUrl()) {
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const [, port] = /127\.0\.0\.1:(\d+)/.exec(directUrl);
  const open = new Set();
  const close = (connection) => open.delete(connection) && connection[Symbol.dispose]();
  const relay = {
    directUrl,
    url: directUrl.replace(`:${port}/`, `:${listener.addr.port}/`),
    onSend: () => {},
    [Symbol.dispose]() {
      listener.close();
      open.forEach(close);
    },
  };

  async function pump(from, to, passing) {
    const writer = to.writable.getWriter();
    for await (const chunk of from.readable.values({ preventCancel: true })) {
      const bytes = passing(chunk);
      if (bytes) await writer.write(bytes);
    }
  }

  async function carry(client) {
    const server = await Deno.connect({ hostname: "127.0.0.1", port: Number(port) });
    open.add(client).add(server);
    let fault;
    const end = () => {
      close(client);
      // A server that is never told of the end is what a lost host looks like.
      if (!fault?.startsWith("freeze")) close(server);
    };
    pump(server, client, (chunk) => fault === "cut after" ? end() : !fault && chunk).catch(() => {}).finally(end);
    await pump(client, server, (chunk) => {
      if (fault !== undefined) return false;
      fault = relay.onSend(new TextDecoder().decode(chunk));
      if (fault === "cut before") end();
      if (fault === "freeze midway") return chunk.subarray(0, -WITHHELD_BYTES);
      return fault !== "cut before" && fault !== "freeze" && chunk;
    }).catch(() => {}).finally(end);
  }

  (async () => {
    for await (const client of listener) carry(client).catch(() => client[Symbol.dispose]());
  })();
  return relay;
}
