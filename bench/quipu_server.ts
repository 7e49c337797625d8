// The real quipu-server, from PATH, on a free loopback port and in a directory of its own. The peer tests use it too.
import { sleep } from "../host/clock.ts";
import { quipuClient } from "../quipu/server/quipu_client.ts";
import { AEGIS } from "../quipu/vocabulary.ts";
import { scratch } from "./measure.ts";
import { WORKFLOW_SHAPES } from "./shacl_shapes.ts";

/** How to get the server. */
export const INSTALL_QUIPU = "cargo install quipu-ai --locked --no-default-features --features shacl,onnx,server";

const POLL_MS = 20;
const MAX_POLLS = 1500;

/** How a server is set up. Its shapes are by default those in the file that QUIPU_SHAPES names, or else ours. */
export interface QuipuSwitches {
  shapes?: string | null;
  rowCap?: number;
  token?: string;
  gate?: string;
}

/** A running server. */
export interface QuipuServer extends AsyncDisposable {
  url: string;
  token?: string;
  restart(): Promise<void>;
}

/** Starts a server with an empty store. */
export async function startQuipu(switches: QuipuSwitches = {}): Promise<QuipuServer> {
  const { shapes = defaultShapes(), token } = switches;
  await using resources = new AsyncDisposableStack();
  const { dir } = resources.use(scratch());
  Deno.mkdirSync(`${dir}/.bobbin`);
  Deno.writeTextFileSync(`${dir}/.bobbin/config.toml`, configFor(switches));
  // The server does not tell which port it was given for 0.
  const probe = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const address = `127.0.0.1:${probe.addr.port}`;
  probe.close();
  const url = `http://${address}`;
  const args = ["--db", "quipu.db", "--bind", address];
  const command = new Deno.Command("quipu-server", {
    args,
    cwd: dir,
    env: { HOME: dir },
    stdout: "null",
    stderr: "null",
  });
  let child: Deno.ChildProcess | undefined;
  const stop = async (): Promise<void> => await child?.[Symbol.asyncDispose]();
  resources.defer(stop);

  async function restart(): Promise<void> {
    await stop();
    child = command.spawn();
    for (let polls = 0; !await fetch(`${url}/health`).then((response) => response.text(), () => ""); polls++) {
      if (polls === MAX_POLLS) throw new Error("quipu-server does not start");
      await sleep(POLL_MS);
    }
  }

  await restart();
  const client = quipuClient(url, (name) => name === "QUIPU_AUTH_TOKEN" ? token : undefined);
  if (shapes) await client.call("/shapes", { action: "load", name: "workflow", turtle: shapes });
  const owned = resources.move();
  return { url, token, restart, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}

function defaultShapes(): string {
  const path = Deno.env.get("QUIPU_SHAPES");
  return path ? Deno.readTextFileSync(path) : WORKFLOW_SHAPES;
}

function configFor({ rowCap = 10_000, token, gate = "off" }: QuipuSwitches): string {
  return [
    `[quipu]\nbase_ns = "${AEGIS}"`,
    `[quipu.search]\nmax_sparql_rows = ${rowCap}`,
    `[quipu.governance]\nverify_transitions = ${gate !== "off"}`,
    token ? `[quipu.server]\nauth_token = "${token}"` : "",
  ].join("\n");
}
