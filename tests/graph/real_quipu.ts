// The real quipu-server, from PATH, on a free loopback port and in a directory of its own.
import { eventually } from "../sandbox.ts";
import { WORKFLOW_SHAPES } from "./workflow_shapes.ts";
import { post } from "./world.ts";

/** How to get the server. */
export const INSTALL_QUIPU = "cargo install quipu-ai --locked --no-default-features --features shacl,onnx,server";

/** The file that QUIPU_SHAPES names, such as quipu's own governance shapes, or else ours. */
function defaultShapes() {
  const path = Deno.env.get("QUIPU_SHAPES");
  return path ? Deno.readTextFileSync(path) : WORKFLOW_SHAPES;
}

/** Starts the server with those of the stand-in's switches that it has; use with `await using`. */
export async function realQuipu({ shapes = defaultShapes(), rowCap = 10_000, token, gate = "off" } = {}) {
  const dir = Deno.makeTempDirSync({ prefix: "heddle-quipu-" });
  Deno.mkdirSync(`${dir}/.bobbin`);
  const config = [
    '[quipu]\nbase_ns = "http://aegis.gastown.local/ontology/"',
    `[quipu.search]\nmax_sparql_rows = ${rowCap}`,
    `[quipu.governance]\nverify_transitions = ${gate !== "off"}`,
    token ? `[quipu.server]\nauth_token = "${token}"` : "",
  ];
  Deno.writeTextFileSync(`${dir}/.bobbin/config.toml`, config.join("\n"));
  // The server does not tell which port it was given for 0.
  const probe = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const address = `127.0.0.1:${probe.addr.port}`;
  probe.close();
  const command = new Deno.Command("quipu-server", {
    args: ["--db", "quipu.db", "--bind", address],
    cwd: dir,
    env: { HOME: dir },
    stdout: "null",
    stderr: "null",
  });
  let child;
  const stop = () => (child?.kill("SIGKILL"), child?.status);
  const server = {
    url: `http://${address}`,
    token,
    async restart() {
      await stop();
      child = command.spawn();
      await eventually(() => fetch(`${server.url}/health`).then((response) => response.text(), () => false));
    },
    async [Symbol.asyncDispose]() {
      await stop();
      Deno.removeSync(dir, { recursive: true });
    },
  };
  await server.restart();
  if (shapes) await post(server, "/shapes", { action: "load", name: "workflow", turtle: shapes });
  return server;
}
