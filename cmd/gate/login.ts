import { loginFile, storeLogin } from "../../gate/adapters/mcp/logins.ts";
import { print, printable, warn } from "../../host/output.ts";
import { expandHome } from "../../host/paths.ts";
import { readInput } from "../../host/read_input.ts";
import { defineCommand, UsageError } from "../command.ts";
import { integer, optional, text, toggle, withDefault } from "../flags.ts";
import { httpUrl } from "./http_url.ts";

const MAX_SECRET_BYTES = 4096;

export default defineCommand({
  brief: "Log in to a remote MCP server with OAuth, for `mcp-proxy --url`",
  details: "It keeps the tokens in a private file. The proxy sends them to that URL alone, and refreshes them.",
  examples: ["login https://mcp.example.com/mcp", "login https://mcp.example.com/mcp --client-id abc --port 8976"],
  flags: {
    scope: optional(text("SCOPES", "What to ask for, separated by spaces; by default what the server suggests")),
    clientId: optional(text("ID", "A client that you have registered, for a server without dynamic registration")),
    clientSecretFile: optional(text("FILE", "That client's secret")),
    port: withDefault(
      integer("The port in the redirect URI http://127.0.0.1:PORT/callback, or 0 for any", 0, 65535),
      "0",
    ),
    logout: toggle("Delete the tokens"),
  },
  args: { url: httpUrl("The server, as it is given to --url") },
  async run({ url, scope, clientId, clientSecretFile, port, logout }) {
    if (logout) return print(`${await storeLogin(url, undefined) ? "logged out of" : "no login for"} ${url.host}`);
    if (clientSecretFile !== undefined && clientId === undefined) {
      throw new UsageError("--client-secret-file goes with --client-id");
    }
    const secret = clientSecretFile && readInput(expandHome(clientSecretFile), MAX_SECRET_BYTES).trim();
    const client = clientId === undefined ? undefined : { client_id: clientId, client_secret: secret };
    const { logIn } = await import("../../gate/adapters/mcp/log_in.ts");
    await storeLogin(url, await logIn(url, { client, scope, port, open }));
    print(printable(`logged in to ${url.host}; the tokens are in ${loginFile(url)}`));
  },
});

function open({ href }: URL): void {
  warn(`Log in on this page, in a browser on this machine:\n${href}`);
  if (!Deno.stderr.isTerminal() || Deno.build.os === "windows") return;
  try {
    const options = { stdin: "null", stdout: "null", stderr: "null" } as const;
    new Deno.Command(Deno.build.os === "darwin" ? "open" : "xdg-open", { ...options, args: [href] }).spawn().unref();
  } catch {
    // The address has been printed, so the user can open it.
  }
}
