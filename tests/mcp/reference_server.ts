// Runs one of the official servers, at the version that this project has locked.
import { Server } from "node:http";
import process from "node:process";

// Over HTTP, server-everything would listen on every interface.
const { listen } = Server.prototype;
Server.prototype.listen = function (port, ...rest) {
  return listen.call(this, port, "127.0.0.1", ...rest);
};

const [name] = process.argv.splice(2, 1);
if (name === "filesystem") await import("@modelcontextprotocol/server-filesystem/dist/index.js");
else await import("@modelcontextprotocol/server-everything/dist/index.js");
